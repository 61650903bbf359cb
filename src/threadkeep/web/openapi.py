"""The API's description, made from the types that it returns so that the two cannot differ."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, get_type_hints

import msgspec

from threadkeep import __version__
from threadkeep.base.model import Json
from threadkeep.remote import wire
from threadkeep.search.filters import FILTERS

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


class Operation(NamedTuple):
    """One route of the API. Its `answer` gives it a name, a summary and a type."""

    answer: Callable[[Any], object]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


def describe(operations: Sequence[Operation]) -> Json:
    types = [wire.json_type(get_type_hints(each.answer)["return"], is_complete=True) for each in operations]
    (failure, *answers), schemas = msgspec.json.schema_components(
        [wire.Failure, *types], ref_template="#/components/schemas/{name}"
    )
    paths = {
        f"{wire.PREFIX}/{answer.__name__}": {
            "get": {
                "operationId": answer.__name__,
                "summary": answer.__doc__,
                "parameters": [_parameter(name, name in required) for name in required + optional],
                "responses": {
                    "200": _reply("The answer. Later releases may add fields.", schema),
                    "default": _reply("What went wrong, and what to do.", failure),
                },
            }
        }
        for (answer, required, optional), schema in zip(operations, answers, strict=True)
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


def _reply(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _parameter(name: str, is_required: bool) -> Json:
    schema = {"type": "integer", "minimum": 0} if name in _COUNTS else {"type": "string"}
    described = (_COUNTS | _TEXTS)[name]
    return {"name": name, "in": "query", "required": is_required, "description": described, "schema": schema}
