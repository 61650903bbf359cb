"""What an agent's module works with, and what it answers: the files that should change, and how."""

import codecs
import json
import os
from collections.abc import Callable
from importlib import resources

from threadkeep.agents.setup.launch import PASSED_ON, Launch
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.formats.config_files.base import ConfigFile, Path
from threadkeep.formats.scan import Scan
from threadkeep.fs.paths import expand
from threadkeep.fs.private import open_regular
from threadkeep.tuples import NamedTuple

NAME = "threadkeep"
# For an agent that can be put on a chat channel, and does not tell its servers who is asking.
OPEN_TO_CHATS = "If other people can talk to it on a chat channel, they can have it recall your history too."


class Context(NamedTuple):
    """`tools` lists the MCP tools for plugins, which must declare them before any server runs."""

    settings: Settings
    launch: Launch
    tools: Callable[[], list[Json]]
    read_only_tools: Callable[[], list[str]]
    may_displace: Callable[[str], bool]  # Asks whether to replace another tool of our kind.
    fail_closed: bool | None = None
    has_skill: bool = True
    allows_tools: bool | None = None  # Whether the read-only ones run unasked. None leaves that as it is.

    def variable(self, name: str) -> str | None:
        """The path in an environment variable."""
        value = self.settings.env.get(name, "").strip()
        return expand(value, self.settings.home) if value else None

    def folder(self, variable: str, default: str) -> str:
        return self.variable(variable) or os.path.join(self.settings.home, default)

    def scan(self, client: str) -> Scan:
        """For finding an agent's folders in the way that its discovery does."""
        return Scan(client, self.settings.home, self.settings.env)


class Shared(NamedTuple):
    """A file of the user's, in which we have entries."""

    path: str
    format: type[ConfigFile]
    add: Callable[[ConfigFile], None]
    remove: Callable[[ConfigFile], None]


class Own(NamedTuple):
    """A file that is all ours. With no `text`, it is not wanted."""

    path: str
    text: str | None


class SetupPlan(NamedTuple):
    """Files are written in this order and removed in the reverse, so none points to a missing one."""

    files: list[Shared | Own]
    after_adding: list[str]
    after_removing: tuple[str, ...] = ()


class Target(NamedTuple):
    """An agent is taken to be installed if its `folder` exists, or its `program` is on the PATH."""

    program: str
    folder: Callable[[Context], str]
    plan: Callable[[Context], SetupPlan]
    takes_skill: bool = True  # From `skills` in its folder.
    can_fail_closed: bool = False  # Whether it can be told never to compact without a checkpoint.


def entry(path: str, format: type[ConfigFile], place: Path, value: dict[str, Json]) -> Shared:
    """Our table at `place`. What the user has added to it, such as a timeout or `--tools`, stays."""

    def add(document: ConfigFile) -> None:
        if not isinstance(document.get(*place), dict):
            document.set(place, value)
        for name, item in value.items():
            _update(document, (*place, name), item)

    return Shared(path, format, add, lambda document: document.delete(place))


def combined(first: Shared, second: Shared) -> Shared:
    """Two edits of one file as one, so that it gets one backup and can be restored to its very bytes."""

    def add(document: ConfigFile) -> None:
        first.add(document)
        second.add(document)

    def remove(document: ConfigFile) -> None:
        second.remove(document)
        first.remove(document)

    return first._replace(add=add, remove=remove)


def _update(document: ConfigFile, place: Path, ours: Json) -> None:
    present = document.get(*place)
    if isinstance(ours, dict) and isinstance(present, dict):
        # One by one, so that the user's own variables, which may hold a key, are never shown.
        for name, item in ours.items():
            document.set((*place, name), item)
        for name in sorted(set(PASSED_ON) - ours.keys()):
            document.delete((*place, name))
    elif isinstance(ours, list) and isinstance(present, list) and "mcp" in present:
        document.set(place, ours + present[present.index("mcp") + 1 :])
    else:
        document.set(place, ours)


def copied(folder: str, source: str, name: str | None = None) -> Own:
    """A copy of a file of this package, which `source` names from the package's top."""
    text = resources.files("threadkeep").joinpath(source).read_text(encoding="utf-8")
    return Own(f"{folder}/{name or os.path.basename(source)}", text)


def json_file(path: str, value: Json) -> Own:
    return Own(path, json.dumps(value, indent=2) + "\n")


def script_plugin(context: Context, folder: str, source: str, **extra: Json) -> list[Own]:
    """A JavaScript plugin, with the modules that tell it how to reach threadkeep."""
    launch = json.dumps(context.launch._asdict() | extra, indent=2)
    return [
        Own(f"{folder}/launch.mjs", f"// Written by `threadkeep setup`.\nexport default {launch};\n"),
        copied(folder, "agents/setup/command.mjs"),
        copied(folder, source, "index.js"),
    ]


def read(path: str) -> bytes | None:
    try:
        with open_regular(os.path.realpath(path)) as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ThreadkeepError(f"Cannot read {path}: {error.strerror}", "Make it a readable file") from error


def text_of(data: bytes | None) -> str:
    """Bytes that are not UTF-8 are carried through unchanged."""
    return (data or b"").removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
