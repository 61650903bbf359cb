"""The few forms of YAML that nearly all front matter uses. The library takes 30 times as long over them."""

import json
import re

from threadkeep.base.model import Json

_KEY = r"[A-Za-z_][A-Za-z0-9_-]{0,100}"
_QUOTED = r""""[^"\\]*"|'[^']*'"""
_FIRST = r"""[^ \-?:,\[\]{}#&*!|>'"%@`]"""
_IN_BLOCK = re.compile(rf"{_QUOTED}|{_FIRST}(?:[^ :]|:(?=[^ ])| +(?=[^ #]))*+")
_IN_FLOW = rf"{_QUOTED}|{_FIRST}(?:[^ :?,\[\]{{}}]|:(?=\w)| +(?=\w))*+"
_ITEM = re.compile(rf" *({_IN_FLOW}) *(?:,|$)")
_PAIR = re.compile(rf" *({_KEY}): +({_IN_FLOW}) *(?:,|$)")
_LINE = re.compile(rf"( *)(?:(-)|({_KEY}):)(?: +(.*))?")
_NULLS = ("~", "null", "Null", "NULL")

_BARE = re.compile(r"[A-Za-z/](?:[A-Za-z0-9 ./_-]*[A-Za-z0-9./_-])?")
_NOT_STRINGS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


class NotSimple(Exception):
    """The text may be valid YAML, but it needs the library."""


def load(text: str) -> dict[str, Json]:
    """Read a mapping whose values nest one level at most. Every scalar but null is a string."""
    fields: dict[str, Json] = {}
    parent, indent = None, None
    for line in filter(None, text.split("\n")):
        if not (line.isprintable() and (match := _LINE.fullmatch(line.rstrip(" ")))):
            raise NotSimple
        spaces, dash, key, value = match.groups()
        if key and not spaces:
            _put(fields, key, _value(value))
            parent, indent = None if value else key, None
            continue
        if parent is None:
            raise NotSimple
        if indent is None:
            fields[parent], indent = [] if dash else {}, spaces
        if spaces != indent or isinstance(fields[parent], list) != bool(dash):
            raise NotSimple
        if dash:
            fields[parent].append(_value(value))
        else:
            _put(fields[parent], key, _value(value))
    return fields


def dump(value: Json) -> str:
    """One line that any version of YAML reads back as `value`."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dump(key)}: {dump(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(dump, value)) + "]"
    if isinstance(value, str) and _BARE.fullmatch(value) and value.lower() not in _NOT_STRINGS:
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)


def _value(text: str | None) -> Json:
    if not text:
        return None
    if text[0] == "[" and text[-1] == "]":
        return [_scalar(item) for (item,) in _each(_ITEM, text[1:-1])]
    if text[0] == "{" and text[-1] == "}":
        mapping: dict[str, Json] = {}
        for key, item in _each(_PAIR, text[1:-1]):
            _put(mapping, key, _scalar(item))
        return mapping
    if not _IN_BLOCK.fullmatch(text):
        raise NotSimple
    return _scalar(text)


def _each(pattern: re.Pattern[str], text: str) -> list[tuple[str, ...]]:
    found, position = [], 0
    while position < len(text):
        if not (match := pattern.match(text, position)):
            raise NotSimple
        found.append(match.groups())
        position = match.end()
    return found


def _scalar(text: str) -> str | None:
    if text[0] in "\"'":
        return text[1:-1]
    return None if text in _NULLS else text


def _put(mapping: dict[str, Json], key: str, value: Json) -> None:
    if key in mapping:
        raise NotSimple
    mapping[key] = value
