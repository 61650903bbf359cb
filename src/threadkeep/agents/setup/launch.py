"""How an agent starts this very installation, with the user's store, whatever its PATH and environment."""

import shlex
import sys

from threadkeep.agents import AGENTS, files_of
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand
from threadkeep.fs.places import APP_VARIABLES
from threadkeep.tuples import NamedTuple

# Agents give their servers a bare environment, in which threadkeep would not find these places.
_PLACES = (
    *(name for agent in AGENTS for name in files_of(agent).path_variables),
    *APP_VARIABLES,
    "THREADKEEP_CONFIG",
    "THREADKEEP_NOTES_DIR",
)
# Nor would it know what the user keeps out. Listed by name, so that no key is ever copied into a file.
_CHOICES = (
    *(name for agent in AGENTS for name in files_of(agent).other_variables),
    "THREADKEEP_ROOTS", "THREADKEEP_EXCLUDE_CLIENTS", "THREADKEEP_EXCLUDE_PROJECTS",
    "THREADKEEP_EXCLUDE_PATHS", "THREADKEEP_SEALED_PROJECTS", "THREADKEEP_CROSS_PROJECT",
    "THREADKEEP_SECRET_PATTERNS", "THREADKEEP_REMINDER", "THREADKEEP_COMPACTION_BRIEF",
    "THREADKEEP_PROMPT_HINTS", "THREADKEEP_FAILURE_HINTS", "THREADKEEP_BACKGROUND_SYNC",
    "THREADKEEP_REACH_ONLY", "THREADKEEP_HUB_HINT_MS",
)  # fmt: skip
PASSED_ON = (*_PLACES, *_CHOICES)
# -E and -P keep a project's PYTHONPATH and its own modules out of our process.
MODULE = ("-EP", "-m", "threadkeep")
HOOK_MARK = " ".join((*MODULE[1:], "hook "))


class Launch(NamedTuple):
    command: list[str]
    env: dict[str, str]

    def server(self) -> dict[str, Json]:
        """An MCP server's entry, in the shape that most agents share."""
        return {"command": self.command[0], "args": [*self.command[1:], "mcp"], "env": self.env}

    def shell(self, *words: str) -> str:
        assignments = (f"{name}={_quoted(value)}" for name, value in self.env.items())
        return " ".join((*assignments, *map(_quoted, (*self.command, *words))))


def current_launch(settings: Settings) -> Launch:
    given = {name: text for name, value in settings.env.items() if (text := value.strip())}
    env = {"THREADKEEP_HOME": settings.store}
    env |= {name: expand(given[name], settings.home) for name in _PLACES if name in given}
    env |= {name: given[name] for name in _CHOICES if name in given}
    # Not the console script, whose first line cannot hold every path.
    return Launch([sys.executable, *MODULE], env)


def _quoted(word: str) -> str:
    # Gemini CLI expands $NAME in its settings before any shell sees the quotes.
    return shlex.quote(word).replace("$", "$''")
