"""Whether each agent is connected, and whether the program that its hooks and server name still runs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Literal

from threadkeep.agents.setup.launch import MODULE
from threadkeep.agents.setup.plan import Context, Own, Shared, read, text_of
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Json
from threadkeep.formats.config_files.base import Malformed
from threadkeep.formats.config_files.json5 import Json5
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.setup.changes import prepare
from threadkeep.upkeep.setup.targets import TARGETS

_START_SECONDS = 20

State = Literal["not connected", "connected", "outdated", "broken"]


class Connected(NamedTuple):
    state: State
    problem: str | None = None


def connections(context: Context) -> dict[str, Connected]:
    """For each agent that can be connected. It changes nothing."""
    starts = cache(_starts)  # As a rule, all agents name one interpreter.
    return {name: _connection(context, name, starts) for name in TARGETS} if context.settings.home else {}


def _connection(context: Context, name: str, starts: Callable[[str], bool]) -> Connected:
    files: list[Shared | Own] = []
    try:
        if not os.path.isdir(TARGETS[name].folder(context)):  # Some plans load the tools, which is slow.
            return Connected("not connected")
        planned = TARGETS[name].plan(context).files
        if not (files := [file for file in planned if prepare(file, is_removal=True)]):
            return Connected("not connected")
        if not any(prepare(file, is_removal=False) for file in planned):
            return Connected("connected")
    except ThreadkeepError:  # Such as settings that cannot be parsed, which `setup` explains.
        if not files:
            return Connected("not connected")
    for program in sorted({program for file in files for program in _programs(_content(file))}):
        if program != sys.executable and not starts(program):
            cause = f"{name} is set to start threadkeep with {program}, which no longer runs it."
            return Connected("broken", f"{cause} Run `threadkeep setup {name}`.")
    return Connected("outdated")


def _content(file: Shared | Own) -> Json:
    with suppress(ThreadkeepError, Malformed):
        text = text_of(read(file.path))
        if isinstance(file, Shared):
            return file.format(text).get()
        return Json5(text.rpartition("export default")[2].rstrip().removesuffix(";")).get()
    return None


def _programs(value: Json) -> Iterator[str]:
    """The interpreters that settings name for us: in a command line, a list of words, or beside `args`."""
    if isinstance(value, str) and " ".join(MODULE) in value:
        with suppress(ValueError):
            yield from _before_module(shlex.split(value))
    elif isinstance(value, list):
        yield from _before_module(value)
    elif isinstance(value, dict) and isinstance(value.get("args"), list):
        yield from _before_module([value.get("command") or value.get("cmd"), *value["args"]])
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _programs(item)


def _before_module(words: list[Json]) -> Iterator[str]:
    for position, word in enumerate(words):
        if isinstance(word, str) and tuple(words[position + 1 :][: len(MODULE)]) == MODULE:
            yield word


def _starts(program: str) -> bool:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        command = [program, *MODULE, "--version"]
        subprocess.run(command, env={}, input=b"", capture_output=True, timeout=_START_SECONDS, check=True)
        return True
    return False
