"""One signed-in request, in the shape that the local server's pages and routes take."""

from starlette.requests import Request
from starlette.responses import Response

from threadkeep.base.errors import BadRequest
from threadkeep.hub.member import Member, Reach
from threadkeep.web.visit import Reading


class HubVisit(Reading):
    memory: Member

    def __init__(self, request: Request, path: str, values: dict[str, str]) -> None:
        super().__init__(request.state.member, path, values)
        if (conversations := self.text("conversations")) not in (None, "yes", "no"):
            raise BadRequest("`conversations` cannot be that", "Give yes or no")
        self.memory = self.memory.within(Reach(conversations != "no", self.text("home")))

    def page(self, template: str, status: int = 200, **context: object) -> Response:
        return super().page(template, status, home="", user=self.memory.grant.name, **context)
