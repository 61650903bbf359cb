"""The agents that threadkeep reads. To add one, write its module and list it here."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from threadkeep.formats.spec import Agent, Client

# Each name has its class, and the signs of that agent: folders in a home, and how its variables start.
_REGISTRY = {
    "claude-code": ("claude_code.ClaudeCode", ".claude", "CLAUDE_"),
    "codex": ("codex.Codex", ".codex", "CODEX_"),
    "gemini-cli": ("gemini_cli.GeminiCli", ".gemini", "GEMINI_"),
    "opencode": ("opencode.OpenCode", ".local/share/opencode", "OPENCODE_", "XDG_DATA_HOME"),
    "openclaw": ("openclaw.OpenClaw", ".openclaw", ".clawdbot", "OPENCLAW_"),
    "prime-agent": ("prime_agent.PrimeAgent", ".prime", "PRIME_AGENT_"),
    "pi": ("pi.Pi", ".pi", "PI_"),
    "hermes": ("hermes.Hermes", ".hermes", "HERMES_"),
    "chatgpt": ("imports.web.ChatGpt",),
    "claude-web": ("imports.web.ClaudeWeb",),
    "custom": ("imports.plain.Plain",),
}

_Kind = TypeVar("_Kind", bound=Client)


class _LoadedLate(Mapping[str, _Kind]):
    """Importing every reader would add a sixth to each search."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def __getitem__(self, name: str) -> _Kind:
        if name not in self._names:
            raise KeyError(name)
        loaded: _Kind = _load(name)
        return loaded

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


CLIENTS: Mapping[str, Client] = _LoadedLate(list(_REGISTRY))
AGENTS: Mapping[str, Agent] = _LoadedLate([name for name, (_, *signs) in _REGISTRY.items() if signs])


def agents_in_sight(home: str, env: Mapping[str, str]) -> list[str]:
    """Those that may have history in this home and environment. It loads none of them."""
    try:
        names = "\0".join(("", *os.listdir(home), *env))
    except OSError:
        return list(AGENTS)

    def shows(sign: str) -> bool:
        return os.path.lexists(f"{home}/{sign}") if "/" in sign else f"\0{sign}" in names

    return [name for name in AGENTS if any(map(shows, _REGISTRY[name][1:]))]


@cache
def _load(name: str) -> Any:
    module, _, kind = _REGISTRY[name][0].rpartition(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)()
