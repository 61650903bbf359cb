"""What a search or a listing asks for, whoever answers it."""

from typing import Literal, get_args

from threadkeep.base.errors import BadRequest
from threadkeep.search.filters import Filters
from threadkeep.search.query import Parsed, parse_query
from threadkeep.tuples import NamedTuple

Sort = Literal["best", "newest"]
SORTS: tuple[str, ...] = get_args(Sort)


class Query(NamedTuple):
    """A listing of sessions heeds only `filters`, `own_only` and `enough`."""

    text: str = ""
    filters: Filters = Filters()
    limit: int = 10
    own_only: bool = False  # Only the agent's own project, with a warning if others have matches too.
    explain: bool = False
    sort: str = "best"  # One of `SORTS`. Only `sorting.py` heeds it.
    asker: str | None = None  # The name of the session that asks. What it can still see comes last.
    enough: int | None = None  # A listing may stop after so many sessions that are no sub-agents.

    def parsed(self) -> Parsed:
        """The terms to search for: the text's, or else those of the files' paths. It checks the limit too."""
        if self.limit < 1:
            raise BadRequest(f"The limit is {self.limit}", "Ask for at least one hit")
        return parse_query(self.text if self.text.strip() else " ".join(self.filters.file))
