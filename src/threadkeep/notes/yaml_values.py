"""YAML as JSON values. Unless types are asked for, all but null is text, so a title of 1.10 stays so."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from threadkeep.base.model import Json
from threadkeep.fs.encoding import well_formed

_MOST_VALUES = 50_000
# libyaml reads YAML 1.1, which has other rules than 1.2 for line breaks, anchors and tags.
_DISPUTED = re.compile(r"[\x85\u2028\u2029\ufeff]|(?<![^\s\[{,?:])(?:!|&\S)")
# It also nests on the C stack, with no limit. Each level takes one of these characters.
_NESTING, _MOST_NESTING = "[{-?:", 500
_NULLS = ("", "~", "null", "Null", "NULL")
_TYPED = re.compile(r"true|True|TRUE|false|False|FALSE|-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")
_BARE = re.compile(r"[A-Za-z/](?:[A-Za-z0-9 ./_-]*[A-Za-z0-9./_-])?")
_NOT_STRINGS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def load(text: str, is_typed: bool = False) -> Json:
    """The value of a YAML 1.2 document. Raises ValueError, whose line numbers count the `---` above it.

    If it `is_typed`, booleans and decimal numbers without quotes are read as such.
    """
    import yaml

    is_plain = not _DISPUTED.search(text) and sum(map(text.count, _NESTING)) <= _MOST_NESTING
    if is_plain and yaml.__with_libyaml__:
        with suppress(yaml.YAMLError, RecursionError, StopIteration):
            return _value_of(_c_parser()(text).get_single_node(), is_typed)
    return load_slowly(text, is_typed)


def load_slowly(text: str, is_typed: bool = False) -> Json:
    """`load` in pure Python, for what libyaml refuses or might misread."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="safe", pure=True)
    reader.composer.warn_double_anchors = False
    try:
        return _value_of(reader.compose(text), is_typed)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"see line {mark.line + 2}" if mark else "it has a control character") from error
    except (RecursionError, StopIteration) as error:
        raise ValueError("it nests or repeats too much") from error
    except Exception as error:  # On odd directives and escapes, the library raises whatever comes.
        raise ValueError(str(error)) from error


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


@cache
def _c_parser() -> Any:
    from yaml.cyaml import CParser

    class Parser(CParser):  # type: ignore[misc]
        """Tells only null from text. PyYAML's own resolver would double the time of a parse."""

        def resolve(self, kind: type, value: str | None, implicit: tuple[bool, bool]) -> str:
            return ":null" if value in _NULLS and implicit[0] else ""

        descend_resolver = ascend_resolver = staticmethod(lambda *_: None)

    return Parser


def _value_of(document: Any, is_typed: bool) -> Json:
    """Convert either library's nodes. Their own loaders would guess at types, and let a key repeat."""
    return {} if document is None else _converted(document, iter(range(_MOST_VALUES)), is_typed)


def _converted(node: Any, allowance: Iterator[int], is_typed: bool) -> Json:
    next(allowance)  # Aliases can make a few lines stand for billions of values.
    if node.id == "scalar":
        if is_typed and not (node.style or str(node.tag).endswith(":str")) and _TYPED.fullmatch(node.value):
            return json.loads(node.value.lower())
        return None if str(node.tag).endswith(":null") else well_formed(node.value)
    if node.id == "sequence":
        return [_converted(item, allowance, is_typed) for item in node.value]
    pairs = ((key.value, value) for key, value in node.value if key.id == "scalar")
    mapping = {key: _converted(value, allowance, is_typed) for key, value in pairs}
    if len(mapping) < len(node.value):
        raise ValueError("a key is repeated, or is not text")
    return mapping
