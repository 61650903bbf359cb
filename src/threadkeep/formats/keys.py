"""The agent ids and session keys that gateways share, as in `agent:main:telegram:direct:42`."""

import re
from collections.abc import Mapping

DEFAULT_AGENT = "main"
_PEER_KINDS = ("direct", "dm", "group", "channel")


def agent_id(name: str) -> str:
    name = name.strip().lower()
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        return name
    return re.sub(r"[^a-z0-9_-]+", "-", name).strip("-")[:64] or DEFAULT_AGENT


def split_key(key: str) -> tuple[str | None, str]:
    """The agent and the request key of `agent:<id>:<request key>`."""
    parts = key.split(":", 2)
    return (parts[1], parts[2]) if len(parts) == 3 and parts[0].lower() == "agent" else (None, key)


def conversation_in(key: str) -> tuple[str | None, str | None]:
    """The channel and peer in a key such as `agent:main:telegram:group:-100:topic:7`."""
    parts = split_key(key)[1].split(":")
    for position, part in enumerate(parts[:-1][:3]):
        if part in _PEER_KINDS:
            return parts[0] if position else None, ":".join(parts[position + 1 :])
    return None, None


def preferred_keys(session: str, updates: Mapping[str, int]) -> list[str]:
    """Choose among keys that share a session id. More than one is a tie."""
    folded: dict[str, str] = {}
    for key in sorted(updates, key=lambda key: (-updates[key], key != key.lower(), key)):
        folded.setdefault(split_key(key)[1].lower(), key)
    wanted = session.lower()
    structural = [
        key for request, key in folded.items() if request == wanted or key.lower().endswith(f":{wanted}")
    ]
    candidates = structural or list(folded.values())
    return [key for key in candidates if updates[key] == updates[candidates[0]]]
