"""How one of these tools is declared and called, and what it works with."""

import posixpath
from abc import abstractmethod
from typing import ClassVar, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from threadkeep.base.errors import BadRequest, faults_in
from threadkeep.base.model import Json
from threadkeep.librarian.changeset import Changeset
from threadkeep.librarian.concepts import Concepts
from threadkeep.librarian.llm.dialogue import FunctionCall, ToolSpec
from threadkeep.librarian.redactor import Redactor
from threadkeep.librarian.scoped_history import ScopedHistory


class RunContext:
    """What one run works with. `history` is None if history is not for the model."""

    def __init__(self, concepts: Concepts, changeset: Changeset, history: ScopedHistory | None) -> None:
        self.concepts, self.changeset, self.history = concepts, changeset, history
        self.redactor = Redactor(concepts.masker)
        self.read_to_the_end: set[str] = set()


class Result(NamedTuple):
    """`output` is for the model. The rest is for the trace."""

    output: Json
    summary: str
    paths: list[str]


class Tool(BaseModel):
    """A subclass's docstring describes it to the model, and its fields are the arguments."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    tool_name: ClassVar[str]
    writes: ClassVar[bool] = False

    @abstractmethod
    def run(self, context: RunContext) -> Result: ...

    @classmethod
    def spec(cls) -> ToolSpec:
        schema = cls.model_json_schema()
        return ToolSpec(cls.tool_name, " ".join(schema.pop("description").split()), _plain(schema, schema))


def parse(tools: dict[str, type[Tool]], call: FunctionCall) -> Tool:
    if call.name not in tools:
        raise BadRequest(f"There is no tool {call.name[:100]!r}", f"Use one of: {', '.join(tools)}")
    remedy = f"Call it again. Its arguments are: {', '.join(tools[call.name].model_fields) or 'none'}"
    if not isinstance(call.arguments, dict):
        raise BadRequest(f"The arguments of {call.name} are not a JSON object", remedy)
    try:
        return tools[call.name].model_validate(
            {key: value for key, value in call.arguments.items() if value is not None}
        )
    except ValidationError as error:
        raise BadRequest(faults_in(error), remedy) from error


def _plain(schema: Json, root: Json) -> Json:
    """Without references, unions, titles and defaults, which some local servers cannot read."""
    if "anyOf" in schema:
        schema = schema | schema["anyOf"][0]
    if "$ref" in schema:
        schema = root["$defs"][posixpath.basename(schema["$ref"])] | schema
    kept = {key: schema[key] for key in ("type", "description", "items", "required") if key in schema}
    if "properties" in schema:
        kept["properties"] = {name: _plain(field, root) for name, field in schema["properties"].items()}
    return kept | ({"additionalProperties": True} if schema.get("additionalProperties") else {})
