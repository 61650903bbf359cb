"""What a search or a listing asks for, whoever answers it."""

from typing import NamedTuple

from threadkeep.base.errors import BadRequest
from threadkeep.search.filters import Filters
from threadkeep.search.query import Parsed, parse_query


class Query(NamedTuple):
    """A listing of sessions heeds only `filters` and `own_only`."""

    text: str = ""
    filters: Filters = Filters()
    limit: int = 10
    own_only: bool = False  # Only the agent's own project, with a warning if others have matches too.
    explain: bool = False

    def parsed(self) -> Parsed:
        """The terms to search for: the text's, or else those of the file's path. It checks the limit too."""
        if self.limit < 1:
            raise BadRequest(f"The limit is {self.limit}", "Ask for at least one hit")
        return parse_query(self.text if self.text.strip() else self.filters.file or "")
