"""The agents that threadkeep reads. To add one, write its package and list it here."""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from types import ModuleType

from threadkeep.agents.signs import Signs
from threadkeep.formats.spec import Files, Spec

OWN_CLIENT = "custom"

# The signs of each agent, as `Signs` reads them. A client with none is imported.
_SIGNS: dict[str, tuple[str, ...]] = {
    "claude-code": (".claude", "CLAUDE"),
    "codex": (".codex", "CODEX_"),
    "gemini-cli": (".gemini", ".cache/.gemini", "GEMINI_"),
    "opencode": ("APP/opencode", "OPENCODE"),
    "openclaw": (".openclaw", ".clawdbot", "OPENCLAW_"),
    "prime-agent": (".prime", "PRIME_AGENT_"),
    "pi": (".pi", "PI_"),
    "hermes": (".hermes", "HERMES_"),
    "cursor": (".cursor", "APP/Cursor", "APP/cursor", "CURSOR_", "WORKSPACE_FOLDER_PATHS"),
    "copilot-vscode": (
        "EDITOR/workspaceStorage",
        "EDITOR/globalStorage/emptyWindowChatSessions",
        "VSCODE_CWD",
    ),
    "copilot-cli": (".copilot", "COPILOT_"),
    "antigravity": (
        ".gemini/antigravity",
        ".gemini/antigravity-cli",
        ".gemini/antigravity-ide",
        "ANTIGRAVITY_",
    ),
    "cline": (".cline", "EDITOR/globalStorage/saoudrizwan.claude-dev", "CLINE_"),
    "roo-code": ("EDITOR/globalStorage/rooveterinaryinc.roo-cline", ".vscode-mock"),
    "claude-cowork": ("APP/Claude", "APP/Claude-3p", "APP/Packages/Claude_pzs8sxrjxfjjc", "CLAUDE_USER_DATA"),
    "qwen-code": (".qwen", "QWEN_"),
    "kilo-code": ("APP/kilo", "EDITOR/globalStorage/kilocode.kilo-code", ".kilocode", "KILO"),
    "kiro": (".kiro", "APP/kiro-cli", "APP/amazon-q", "APP/Kiro", "KIRO_"),
    "deepseek-harness": (".dsh", "DSH_"),
    "grok-build": (".grok", "GROK_"),
    "kimi-code": (".kimi", "KIMI_"),
    "zed": ("APP/zed", "APP/Zed", ".var/app/dev.zed.Zed", "FLATPAK_XDG_DATA_HOME"),
    "goose": ("APP/goose", "APP/Block/goose", "GOOSE_"),
    "mistral-vibe": (".vibe", "VIBE_"),
    "aider": (".aider", "AIDER_"),
    "oh-my-pi": (".omp", "APP/omp", "OMP_PROFILE", "OMPCODE", "PI_CONFIG_DIR", "PI_CODING_AGENT_"),
    "droid": (".factory", "FACTORY_", "DROID_"),
    "crush": ("APP/crush", ".crush", "CRUSH"),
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
        signs = Signs(home, env)
    except OSError:
        return list(AGENTS)
    return [name for name in AGENTS if any(map(signs.show, _SIGNS[name]))]
