"""One signed-in request, in the shape that the local server's pages and routes take."""

import re
from collections.abc import Iterable

from starlette.requests import Request
from starlette.responses import Response

from threadkeep.api.corpus import Corpus
from threadkeep.api.details import SessionDetails
from threadkeep.archive.messages import is_ref
from threadkeep.base.errors import BadRequest
from threadkeep.hub.member import HubMember, Reach
from threadkeep.hub.store.details import HubDetails
from threadkeep.web.request import WebRequest


class HubRequest(WebRequest):
    def __init__(self, http: Request, path: str, pairs: Iterable[tuple[str, str]]) -> None:
        super().__init__(path, pairs)
        if (conversations := self.text("conversations")) not in (None, "yes", "no"):
            raise BadRequest("`conversations` cannot be that", "Give yes or no")
        reach = Reach(conversations=conversations != "no", home=self.text("home"))
        self.member: HubMember = http.state.member.within(reach)

    @property
    def corpus(self) -> Corpus:
        return self.member

    @property
    def details(self) -> SessionDetails:
        return HubDetails(self.member.reading)

    def every(self, name: str) -> list[str]:
        return self._all_values.get(name, [])

    def time(self, name: str, default: int) -> int:
        """A count of milliseconds."""
        if not re.fullmatch(r"[0-9]{1,18}", given := self.text(name) or "0"):
            raise BadRequest(f"`{name}` cannot be that", "Give milliseconds from the epoch")
        return int(given) if self.text(name) else default

    def is_new(self) -> bool:
        return self.member.is_new()

    def located(self, ref: str) -> str:
        author = self.text("author")
        return f"@{author}/{ref}" if author and is_ref(ref) else ref

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return super().page(template, status, home="", user=self.member.grant.name, **context)
