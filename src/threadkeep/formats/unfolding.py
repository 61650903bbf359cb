"""A JSON document that its agent writes whole at every turn, as lines: one for each item of its long list.

The archive stores a line once, so it grows with the new items. The first line has the document's other
fields, and each long one follows on a line of its own. Marks are keys, which forgetting a text never changes.
"""

import json
from collections.abc import Container, Iterable, Iterator, Sequence

from threadkeep.base.errors import REREAD, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.values import mapping, parse, parse_document
from threadkeep.tuples import NamedTuple

_FIELDS, _INDENT = "$document", "$indent"
_ITEMS, _LATER = {"$items": True}, {"$later": True}
_WITHHELD = "$withheld"  # Its value is what was spared, or else true.
_LONG_FIELD = 1024


class Unfolding(NamedTuple):
    """`listed` is the dotted path of the list, unless the document is one.

    `withheld` fields are never kept, apart from what is `spared` within them, as in "config.model".
    """

    listed: str | None = None
    withheld: Container[str] = ()
    spared: Sequence[str] = ()


def fields_of(record: Json) -> dict[str, Json] | None:
    """Those of a document's own fields that a line has. None for an item of its list."""
    if not (isinstance(record, dict) and _FIELDS in record):
        return None
    fields = {} if record[_FIELDS] == _ITEMS else record[_FIELDS]
    return {name: value for name, value in _kept(fields).items() if value != _ITEMS}


def unfolded(data: bytes, unfolding: Unfolding) -> Iterator[bytes]:
    """The lines of a document. Raises `Unreadable` if it is not JSON."""
    if not data.strip():
        return
    document = parse_document(data)
    if not isinstance(document, list | dict):
        raise Unreadable("holds no JSON object or list", REREAD)
    items: Json = document
    long = {}
    if isinstance(document, list):
        fields: dict[str, Json] = dict(_ITEMS)
    else:
        fields = {
            name: _withheld(name, value, unfolding.spared) if name in unfolding.withheld else value
            for name, value in document.items()
        }
        holder, name = _holder(fields, unfolding.listed or "")
        if isinstance(items := holder.get(name), list):
            holder[name] = _ITEMS
        top = (unfolding.listed or "").partition(".")[0] if isinstance(items, list) else None
        long = {
            name: value for name, value in fields.items() if name != top and len(_line(value)) > _LONG_FIELD
        }
    second_line = data[:64].partition(b"\n")[2]
    indent = len(second_line) - len(second_line.lstrip(b" "))
    yield _line({_FIELDS: fields | dict.fromkeys(long, _LATER), _INDENT: indent})
    yield from (_line({_FIELDS: {name: value}}) for name, value in long.items())
    yield from map(_line, items if isinstance(items, list) else ())


def unfolding_of(first_line: bytes) -> Unfolding | None:
    """How the lines that start so were made, if they are a document's."""
    if not first_line.startswith(b'{"%s"' % _FIELDS.encode()):
        return None
    fields = mapping(parse(first_line)[_FIELDS])
    withheld = {name: value[_WITHHELD] for name, value in fields.items() if _WITHHELD in mapping(value)}
    spared = [f"{name}.{inner}" for name, value in withheld.items() for inner in mapping(value)]
    return Unfolding(_listed(fields), list(withheld), spared)


def folded(lines: Iterable[bytes]) -> bytes:
    """The document again, less its withheld fields."""
    first, *rest = (parse(line) for line in lines if line.strip())
    fields, items = first[_FIELDS], [record for record in rest if fields_of(record) is None]
    document: Json = items
    if fields != _ITEMS:
        for record in rest:
            fields |= fields_of(record) or {}
        document = _kept(fields)
        if listed := _listed(document):
            holder, name = _holder(document, listed)
            holder[name] = items
    return _serialized(document, first[_INDENT] or None)


def _withheld(name: str, value: Json, spared: Sequence[str]) -> dict[str, Json]:
    left = {inner: item for inner, item in mapping(value).items() if f"{name}.{inner}" in spared}
    return {_WITHHELD: left or True}


def _kept(fields: dict[str, Json]) -> dict[str, Json]:
    """The fields that a line has a value for."""
    return {
        name: mapping(value).get(_WITHHELD, value)
        for name, value in fields.items()
        if value not in (_LATER, {_WITHHELD: True})
    }


def _holder(fields: dict[str, Json], path: str) -> tuple[dict[str, Json], str]:
    """The object in which a dotted path ends, and its last name."""
    *above, name = path.split(".")
    for step in above:
        fields = mapping(fields.get(step))
    return fields, name


def _listed(fields: dict[str, Json]) -> str | None:
    """The dotted path at which the list was taken out."""
    for name, value in fields.items():
        if value == _ITEMS:
            return name
        if below := isinstance(value, dict) and _listed(value):
            return f"{name}.{below}"
    return None


def _line(record: Json) -> bytes:
    return _serialized(record, None) + b"\n"


def _serialized(value: Json, indent: int | None) -> bytes:
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
    return text.encode(errors="backslashreplace")
