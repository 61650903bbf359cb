"""Runs in Hermes's interpreter. A line of JSON is a turn, at the terminal or in a gateway's chat."""

import json
import sys
from functools import cache

from cli import HermesCLI
from hermes_state import SessionDB
from run_agent import AIAgent


@cache
def terminal():
    return HermesCLI(toolsets=["memory", "terminal", "skills"])


@cache
def chat(chat_id, user_id, kind):
    """The gateway's adapters need the network, so this does what it does with a message's origin."""
    session, key, database = (
        f"session-{chat_id}-{user_id}",
        f"agent:main:telegram:{kind}:{chat_id}",
        SessionDB(),
    )
    database.create_session(session_id=session, source="telegram", user_id=user_id)
    origin = {"user_id": user_id, "chat_id": chat_id, "chat_type": kind}
    database.record_gateway_session_peer(session, source="telegram", session_key=key, **origin)
    model = {"model": "mock-1", "provider": "custom", "base_url": sys.argv[1], "api_key": "dummy"}
    return AIAgent(
        **model,
        **origin,
        platform="telegram",
        session_id=session,
        session_db=database,
        gateway_session_key=key,
        enabled_toolsets=["memory"],
        quiet_mode=True,
    )


for turn in map(json.loads, sys.stdin):
    if turn.get("chat"):
        (agent := chat(*turn["chat"])).run_conversation(turn["text"])
    else:
        agent = terminal()
        (agent.process_command if turn["text"].startswith("/") else agent.chat)(turn["text"])
    print("\n" + json.dumps({"done": True, "session": agent.session_id}), flush=True)
