"""What every tool has: its declaration, its schema, the parsing of a call, and the text of a failure."""

from collections.abc import Iterable, Mapping
from typing import ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from threadkeep.base.errors import BadRequest, ThreadkeepError, faults_in
from threadkeep.base.model import Json

_ERROR_LENGTH = 1500
_NAME_LENGTH = 100
_PLAIN_KEYWORDS = ("type", "description", "items", "properties", "required", "additionalProperties")
_Tool = TypeVar("_Tool", bound="Tool")


class Tool(BaseModel):
    """One call of a tool. A subclass's docstring describes it to the model, and its fields are the arguments.

    Each family of tools adds a `run` method, which takes what that family works with.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)
    tool_name: ClassVar[str]
    read_only: ClassVar[bool] = True
    # For one that writes: whether it may overwrite or delete, and whether a repeated call changes nothing.
    destructive: ClassVar[bool] = False
    idempotent: ClassVar[bool] = False

    @classmethod
    def description(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def input_schema(cls, is_plain: bool = False) -> Json:
        """The arguments' JSON Schema, without what says nothing: every listed byte costs the model context.

        One that `is_plain` also lacks defaults, limits and choices, which some local servers cannot read.
        """
        schema = cls.model_json_schema()
        lean = _lean(schema, schema.get("$defs", {}), is_plain)
        return {keyword: lean[keyword] for keyword in ("type", "properties", "required") if keyword in lean}

    @classmethod
    def declaration(cls) -> dict[str, Json]:
        """As function-calling APIs and agents' plugins take it."""
        return {"name": cls.tool_name, "description": cls.description(), "parameters": cls.input_schema()}

    @classmethod
    def parse(cls, arguments: object) -> Self:
        """Check a call's arguments. One that is null counts as not given."""
        remedy = f"The arguments of {cls.tool_name} are: {', '.join(cls.model_fields) or 'none'}"
        if not isinstance(arguments, dict):
            raise BadRequest(f"The arguments of {cls.tool_name} are not a JSON object", remedy)
        try:
            return cls.model_validate({name: value for name, value in arguments.items() if value is not None})
        except ValidationError as error:
            raise BadRequest(faults_in(error), remedy) from error


def by_name(tools: Iterable[type[_Tool]]) -> dict[str, type[_Tool]]:
    return {tool.tool_name: tool for tool in tools}


def parse_call(tools: Mapping[str, type[_Tool]], name: str, arguments: object) -> _Tool:
    if name not in tools:
        raise BadRequest(f"There is no tool {name[:_NAME_LENGTH]!r}", f"Use one of: {', '.join(tools)}")
    return tools[name].parse(arguments)


def error_text(error: ThreadkeepError) -> str:
    return f"{error.cause[:_ERROR_LENGTH]}. {error.remedy}."


def _lean(schema: Json, definitions: Json, is_plain: bool) -> Json:
    """A schema without titles, references and the choice of null."""
    options = [option for option in schema.get("anyOf", ()) if option != {"type": "null"}]
    if len(options) == 1 or (options and is_plain):
        schema = {**schema, **options[0], "anyOf": None}
    if "$ref" in schema:
        schema = {**definitions[schema["$ref"].rpartition("/")[2]], **schema, "$ref": None}
    lean = {
        keyword: value
        for keyword, value in schema.items()
        if keyword != "title" and value is not None and (keyword in _PLAIN_KEYWORDS or not is_plain)
    }
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions, is_plain)
    if "properties" in lean:
        fields = lean["properties"].items()
        lean["properties"] = {name: _lean(field, definitions, is_plain) for name, field in fields}
    return lean
