"""What the JavaScript of an `exec` call plainly does. Nothing is evaluated."""

import re
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.formats.calls import work_of
from threadkeep.formats.values import parse
from threadkeep.formats.work import Command, Work

_STRING = r'"(?:[^"\\\n]|\\.)*+"' + r"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"
_FIELD = rf"""["']?\b(?P<name>\w+)["']?\s*:\s*(?P<text>{_STRING})(?=\s*[,}}])"""
_TOKEN = rf"(?s)//[^\n]*|tools\.(?P<tool>\w+)\(|{_FIELD}|{_STRING}"
_SHELL_TOOLS = ("exec_command", "shell_command")


def commands_in(script: str, has_events: bool) -> list[Command]:
    """The commands that a script spells out.

    Where events follow, they give each command its own outcome, so only a script's sole call is taken.
    """
    calls = _calls(script)
    return [
        Command(text, dict(fields).get("workdir"))
        for tool, fields in ([] if has_events and len(calls) > 1 else calls)
        if tool in _SHELL_TOOLS and (text := dict(fields).get("cmd") or dict(fields).get("command"))
    ]


def tasks_in(script: str) -> Iterator[Work]:
    """The task lists that a script sets. No event records them."""
    for tool, fields in _calls(script) if "update_plan" in script else ():
        steps, statuses = ([text for name, text in fields if name == wanted] for wanted in ("step", "status"))
        if tool == "update_plan" and steps and len(steps) == len(statuses):
            plan = [{"step": step, "status": status} for step, status in zip(steps, statuses, strict=True)]
            yield from work_of(tool, {"plan": plan})


def _calls(script: str) -> list[tuple[str, list[tuple[str, str]]]]:
    """Each tool that is called, with the literal text fields from there to the next call."""
    calls: list[tuple[str, list[tuple[str, str]]]] = []
    for token in re.finditer(_TOKEN, script):
        if token["tool"]:
            calls.append((token["tool"], []))
        elif calls and token["name"] and (text := _literal(token["text"])):
            calls[-1][1].append((token["name"], text))
    return calls


def _literal(quoted: str) -> str | None:
    if quoted[0] == "`" and "${" in quoted:
        return None
    as_json = {'"': '\\"', "\\'": "'", "\\`": "`"}
    body = re.sub(r'(?s)\\.|"', lambda piece: as_json.get(piece[0], piece[0]), quoted[1:-1])
    with suppress(ValueError):
        return str(parse(f'"{body}"'))
    return None
