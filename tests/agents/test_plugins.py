"""The plugins as `setup` installs them, in stand-ins for their hosts. `real_agents` has the real hosts."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from agents import Hermes, OpenClaw
from helpers import holders
from real_agents.hints import AGAIN, DONE, OTHER_WORK, TASK

# Each host reads one step a line, and answers with what the plugin returned or raised.
HERMES = """
import json, sys, types
sys.modules["agent.memory_provider"] = types.SimpleNamespace(MemoryProvider=object)
sys.path.insert(0, sys.argv[1])
import threadkeep as plugin
for step in map(json.loads, sys.stdin):
    made = []
    plugin.register(types.SimpleNamespace(register_memory_provider=made.append))
    made[0].initialize(**step["who"])
    try:
        answer = {"value": getattr(made[0], step["method"])(*step["args"], **step["options"])}
    except RuntimeError as error:
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)
"""
OPENCLAW = """
import { createInterface } from "node:readline";
const plugin = (await import(process.argv[1])).default;
const hooks = {};
let tools;
plugin.register({ on: (name, handler) => (hooks[name] = handler), registerTool: (make) => (tools = make) });
for await (const line of createInterface({ input: process.stdin })) {
  const { who, method, args } = JSON.parse(line);
  const tool = tools(who).find(({ name }) => name === `threadkeep_${method}`);
  const run = async () => (tool ? tool.execute("call", args[0]) : hooks[method](args[0], who));
  const answer = await run().then((value = null) => ({ value }), ({ message }) => ({ error: message }));
  console.log(JSON.stringify(answer));
}
"""


@pytest.fixture
def host(home, cli):
    with ExitStack() as stack:

        def start(client, is_uninstalled=False):
            cli("setup", client, "--yes")
            for launch in home.rglob("launch.*") if is_uninstalled else ():
                launch.write_text(launch.read_text().replace("/bin/python", "/gone/python"))
            if client == "hermes":
                command = [sys.executable, "-S", "-c", HERMES, home / ".hermes/plugins"]
            else:
                node = shutil.which("node") or pytest.skip("needs Node.js")
                entry = home / ".openclaw/extensions/threadkeep/index.js"
                command = [node, "--input-type=module", "-e", OPENCLAW, entry]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = stack.enter_context(
                subprocess.Popen(command, env={"HOME": str(home)}, cwd=home, **pipes)
            )

            def step(who, method, *args, **options):
                sent = {"who": who, "method": method, "args": args, "options": options}
                print(json.dumps(sent), file=process.stdin, flush=True)
                return process.stdout.readline()

            return step

        yield start


def hermes_party(home, peer, kind):
    row = (
        {"source": "telegram", "chat_id": peer, "user_id": "ann" if kind == "group" else peer} if peer else {}
    )
    session = Hermes(home, row=row)
    who = {"platform": row.pop("source", "cli"), "session_id": session.id}
    return session, who | row


def openclaw_party(home, peer, kind):
    session = OpenClaw(home, key=f"agent:main:telegram:{kind}:{peer}" if peer else "agent:main:main")
    channel = "telegram" if peer else "webchat"
    return session, {"sessionKey": session.key, "sessionId": session.id, "messageChannel": channel}


STRANGERS = {
    "hermes": [{"session_id": "job", "platform": "cron"}, {"session_id": "job"}],
    "openclaw": [
        {},
        {"sessionKey": "agent:main:main"},
        {"sessionKey": "agent:main:main", "messageChannel": "telegram"},
        {"sessionKey": "agent:main:main", "messageChannel": "webchat", "senderIsOwner": False},
        {"sessionKey": "agent:main:subagent:unheard-of", "messageChannel": "webchat"},
        {"sessionKey": "agent:main:cron:job", "messageChannel": "internal"},
    ],
}


@pytest.mark.parametrize(("client", "party"), [("hermes", hermes_party), ("openclaw", openclaw_party)])
def test_two_users_and_a_group_neither_read_nor_plant_each_others_memories(client, party, home, cli, host):
    step = host(client)

    def tool(who, name, **arguments):
        return (
            step(who, "handle_tool_call", name, arguments)
            if client == "hermes"
            else step(who, name, arguments)
        )

    kinds = {"ann": "direct", "bob": "direct", "crew": "group", "": None}
    parties = {peer or "owner": party(home, peer, kind) for peer, kind in kinds.items()}
    for name, (session, who) in parties.items():
        session.user(f"mascot said{name}")
        assert "Saved" in tool(who, "memory_remember", content=f"mascot noted{name}", title=f"Of {name}")
    cli("sync")
    refs = {hit["snippet"].rpartition("noted")[2]: hit["ref"] for hit in cli.json("search", "mascot")["hits"]}

    for name, (_, who) in parties.items():
        for other in parties.keys() - {name}:
            theirs = parties[other][0].id
            for ref in (theirs, refs[other]):
                assert "error" in tool(who, "memory_read", ref=ref)
            assert "error" in tool(who, "memory_handoff", session=theirs)
            assert "error" in tool(who, "memory_remember", content="mascot", supersedes=[refs[other]])
            if name != "owner":
                planted = [{"role": "user", "content": f"mascot planted{name}"}]
                assert "error" not in tool(who, "memory_checkpoint_save", session_id=theirs, messages=planted)
        assert ("error" in tool(who, "memory_remember", content="mascot all", is_global=True)) == (
            name != "owner"
        )
    cli("sync")

    for name, (_, who) in parties.items():
        found = tool(who, "memory_recall", query="mascot", all_projects=True, limit=50)
        assert (
            f"said{name}" in found
            and f"noted{name}" in found
            and ("mascot all" in found) == (name == "owner")
        )
        found += tool(who, "memory_browse", all_projects=True)
        found += (
            step(who, "system_prompt_block") if client == "hermes" else step(who, "before_prompt_build", {})
        )
        assert name == "owner" or f": mascot noted{name}" in found.rpartition("Earlier in this")[2]
        for other in parties.keys() - {name}:
            assert not any(f"{way}{other}" in found for way in ("said", "noted", "planted", "Of "))
    for who in STRANGERS[client]:
        assert "names no conversation" in tool(who, "memory_recall", query="mascot")
        assert "names no conversation" in tool(who, "memory_remember", content="mascot")


def test_hermes_fails_closed_only_when_told_to(home, store, host, memory):
    step = host("hermes")
    session, who = hermes_party(home, "ann", "direct")
    session.user("move the carts")
    messages = [
        {"role": "user", "content": "[CONTEXT COMPACTION — REFERENCE ONLY] preamble\nan older summary"},
        {"role": "user", "content": "move the carts", "_db_persisted": True},
        {"role": "assistant", "content": "the wombat, and half an emoji: \ud83d"},
    ]
    for _ in range(2):
        assert "error" not in step(who, "on_pre_compress", messages, require_checkpoint=True)
    (saved,) = store.glob("checkpoints/*/*")
    assert json.loads(saved.read_text())["messages"] == messages[1:]
    memory.sync()
    assert holders(memory, "wombat") == holders(memory, "carts") == [session.id]

    (store / "config.toml").write_text("checkpoint_limit_mb = 0")
    assert json.loads(step(who, "on_pre_compress", messages)) == {"value": ""}
    assert (
        "over the limit"
        in json.loads(step(who, "on_pre_compress", messages, require_checkpoint=True))["error"]
    )


def test_openclaw_checkpoints_briefs_and_confines_a_subagent(home, cli, host):
    step = host("openclaw")
    session, who = openclaw_party(home, "ann", "direct")
    session.user("move the carts")
    step(who, "before_prompt_build", {})
    # Its context is sparse at compaction.
    sparse = {"sessionKey": session.key}
    step(sparse, "before_compaction", {"messages": [{"role": "user", "content": "the wombat"}]})
    step(sparse, "after_compaction", {})
    assert "Handoff from" in step(who, "before_prompt_build", {})

    child = {"sessionKey": "agent:main:subagent:1", "sessionId": "child"}
    step(child, "before_prompt_build", {})
    step({"requesterSessionKey": session.key}, "subagent_spawned", {"childSessionKey": child["sessionKey"]})
    assert "the wombat" in step(child, "memory_recall", {"query": "wombat"})
    (listed,) = (one for one in cli.json("sessions")["sessions"] if one["id"] == "child")
    assert (listed["parent"], listed["peer"]) == (session.id, "ann")


@pytest.mark.parametrize(("client", "party"), [("hermes", hermes_party), ("openclaw", openclaw_party)])
def test_a_hint_stays_within_its_conversation(client, party, home, cli, host):
    step = host(client)
    for request, reply in (*OTHER_WORK, (TASK, DONE)):
        party(home, "ann", "direct")[0].user(request).shell("make", "ok").assistant(reply)
    others = [party(home, peer, kind)[1] for peer, kind in (("bob", "direct"), ("", None))]
    cli("sync")

    def hinted(who):
        if client == "hermes":
            return step(who, "prefetch", AGAIN)
        return json.dumps(
            (json.loads(step(who, "before_prompt_build", {"prompt": AGAIN}))["value"] or {}).get(
                "appendContext"
            )
        )

    assert not any("recall" in hinted(who) for who in (*others, *STRANGERS[client]))
    assert DONE in hinted(party(home, "ann", "direct")[1])


@pytest.mark.parametrize("client", ["hermes", "openclaw"])
def test_plugin_outlives_an_uninstalled_threadkeep(client, home, host):
    step = host(client, is_uninstalled=True)
    if client == "hermes":
        who = hermes_party(home, "ann", "direct")[1]
        assert json.loads(step(who, "on_pre_compress", [])) == {"value": ""}
        assert "error" in json.loads(step(who, "on_pre_compress", [], require_checkpoint=True))
        answer = step(who, "handle_tool_call", "memory_browse", {})
    else:
        who = openclaw_party(home, "ann", "direct")[1]
        for event in ("before_prompt_build", "before_compaction", "after_compaction", "before_prompt_build"):
            assert json.loads(step(who, event, {"messages": []})) == {"value": None}
        answer = step(who, "memory_browse", {})
    assert "did not answer" in answer
