"""The agents that threadkeep reads. To add one, write its package and list it here."""

import os
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from types import ModuleType

from threadkeep.formats.spec import Files, Spec

OWN_CLIENT = "custom"

# The signs of each agent: its folders in a home, and how its variables start. A client with none is imported.
_SIGNS: dict[str, tuple[str, ...]] = {
    "claude-code": (".claude", "CLAUDE"),
    "codex": (".codex", "CODEX_"),
    "gemini-cli": (".gemini", ".cache/.gemini", "GEMINI_"),
    "opencode": (".local/share/opencode", "OPENCODE", "XDG_DATA_HOME"),
    "openclaw": (".openclaw", ".clawdbot", "OPENCLAW_"),
    "prime-agent": (".prime", "PRIME_AGENT_"),
    "pi": (".pi", "PI_"),
    "hermes": (".hermes", "HERMES_"),
    "chatgpt": (),
    "claude-web": (),
    OWN_CLIENT: (),
}


class _Specs(Mapping[str, Spec]):
    """Specs by name, each imported when first used: importing all would add a sixth to each search."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def __getitem__(self, name: str) -> Spec:
        if name not in self._names:
            raise KeyError(name)
        spec: Spec = module_of(name).SPEC
        return spec

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


CLIENTS: Mapping[str, Spec] = _Specs(list(_SIGNS))
AGENTS: Mapping[str, Spec] = _Specs([name for name, signs in _SIGNS.items() if signs])


@cache
def module_of(client: str, *within: str) -> ModuleType:
    """A client's package, or a module within it."""
    return import_module(".".join((__name__, client.replace("-", "_"), *within)))


def files_of(agent: str) -> Files:
    files = AGENTS[agent].files
    assert files is not None
    return files


def agents_in_sight(home: str | None, env: Mapping[str, str]) -> list[str]:
    """The agents that show a sign in this environment, or in this home. It loads none of them."""
    try:
        names = "\0".join(("", *(() if home is None else os.listdir(home)), *env))
    except OSError:
        return list(AGENTS)

    def shows(sign: str) -> bool:
        return bool(home and os.path.lexists(f"{home}/{sign}")) if "/" in sign else f"\0{sign}" in names

    return [name for name in AGENTS if any(map(shows, _SIGNS[name]))]
