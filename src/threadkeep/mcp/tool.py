"""How a tool is declared."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from threadkeep.api.caller import Caller
from threadkeep.base.model import Json


class Declared(BaseModel):
    """A subclass's docstring describes the tool to the model, and its fields are the arguments."""

    tool_name: ClassVar[str]
    read_only: ClassVar[bool] = True

    @classmethod
    def description(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def input_schema(cls) -> Json:
        """Every listed byte costs the agent context, so this leaves out what says nothing."""
        schema = cls.model_json_schema()
        fields = {name: _lean(field) for name, field in schema["properties"].items()}
        required = {"required": schema["required"]} if "required" in schema else {}
        return {"type": "object", "properties": fields, **required}


class Tool(Declared):
    """One that acts for a caller."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    server_name: ClassVar[str] = "threadkeep"  # What a server of only such tools calls itself.
    changes_descriptions: ClassVar[bool] = False

    @abstractmethod
    def run(self, caller: Caller) -> str: ...

    @classmethod
    def current_facts(cls, caller: Caller) -> str:
        """What follows the description each time that the tool is listed."""
        return ""

    @classmethod
    def current_instructions(cls, caller: Caller) -> str:
        """What a server that offers the tool adds to its instructions."""
        return ""


def _lean(field: Json) -> Json:
    options = [option for option in field.get("anyOf", ()) if option != {"type": "null"}]
    merged = {**field, **options[0], "anyOf": None} if len(options) == 1 else field
    return {name: value for name, value in merged.items() if name != "title" and value is not None}
