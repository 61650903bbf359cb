"""The API's description, made from the types that it returns so that the two cannot differ."""

from collections.abc import Callable, Iterable
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from threadkeep import __version__
from threadkeep.base.model import Json
from threadkeep.search.filters import FILTERS

PREFIX = "/api/v1"

_COUNTS = {
    "limit": "The most to return. A search returns 10 by default, and the others all.",
    "offset": "Messages of a session to skip.",
    "context": "Messages on each side of a hit, 3 by default.",
    "tokens": "The brief's budget.",
}
_TEXTS = {
    "q": 'Words are ranked, and a "quoted phrase" is required.',
    "ref": "A hit's ref, or any name of a session.",
    **{each.name: each.description for each in FILTERS},
    "session": "Any name of a session.",
}
_PLAIN: dict[object, Json] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
    datetime: {"type": "string", "format": "date-time"},
}


class Operation(NamedTuple):
    """`answer` gives its route a name, a summary and a type."""

    answer: Callable[[Any], object]
    required: tuple[str, ...]
    optional: tuple[str, ...]


class Error(NamedTuple):
    cause: str
    remedy: str


class Failure(NamedTuple):
    error: Error


def describe(operations: Iterable[Operation]) -> Json:
    schemas: dict[str, Json] = {}

    def reply(description: str, kind: object) -> Json:
        return {
            "description": description,
            "content": {"application/json": {"schema": _schema(kind, schemas)}},
        }

    paths = {
        f"{PREFIX}/{answer.__name__}": {
            "get": {
                "operationId": answer.__name__,
                "summary": answer.__doc__,
                "parameters": [_parameter(name, name in required) for name in required + optional],
                "responses": {
                    "200": reply(
                        "The answer. Later releases may add fields.", get_type_hints(answer)["return"]
                    ),
                    "default": reply("What went wrong, and what to do.", Failure),
                },
            }
        }
        for answer, required, optional in operations
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "threadkeep", "version": __version__},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _parameter(name: str, is_required: bool) -> Json:
    schema = {"type": "integer", "minimum": 0} if name in _COUNTS else {"type": "string"}
    described = (_COUNTS | _TEXTS)[name]
    return {"name": name, "in": "query", "required": is_required, "description": described, "schema": schema}


def _schema(kind: Any, schemas: dict[str, Json]) -> Json:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Literal:
        return {"type": "string", "enum": list(inner)}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(option, schemas) for option in inner]}
    if origin in (list, tuple):
        return {"type": "array", "items": _schema(inner[0], schemas)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(inner[1], schemas)}
    if hasattr(kind, "_fields"):
        fields = {name: _schema(hint, schemas) for name, hint in get_type_hints(kind).items()}
        schemas[kind.__name__] = {"type": "object", "properties": fields, "required": list(fields)}
        return {"$ref": f"#/components/schemas/{kind.__name__}"}
    return _PLAIN.get(kind, {})
