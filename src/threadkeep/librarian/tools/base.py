"""What the librarian's tools work with, and what they return."""

from abc import abstractmethod
from collections.abc import Sequence

from threadkeep.api.tools.base import Tool
from threadkeep.base.model import Json
from threadkeep.librarian.changeset import Changeset
from threadkeep.librarian.redactor import Redactor
from threadkeep.librarian.scoped_history import ScopedHistory
from threadkeep.tuples import NamedTuple


class RunContext:
    """What one run works with. `history` is None if past sessions are not for the model."""

    def __init__(self, changeset: Changeset, history: ScopedHistory | None) -> None:
        self.concepts, self.changeset, self.history = changeset.concepts, changeset, history
        self.redactor = Redactor(self.concepts.masker)
        self.read_to_the_end: set[str] = set()


class Result(NamedTuple):
    """What a call came to. `output` is for the model, and the rest for the trace."""

    output: Json
    summary: str = ""
    paths: Sequence[str] = ()


class ConceptTool(Tool):
    """A tool that only the librarian's model has."""

    @abstractmethod
    def run(self, context: RunContext) -> Result: ...
