"""The errors that only a hub raises, each with its HTTP status."""

from threadkeep.web.failures import Refused

OUTSIDE_PROJECT = "That is outside this token's project"


class Forbidden(Refused):
    """The token's scope does not allow it. Never said of someone else's data, which is not found."""

    def __init__(self, cause: str) -> None:
        super().__init__(403, cause, "Ask the hub's operator for a token that allows it")


class Unavailable(Refused):
    """A server that the hub depends on does not answer. The cause beneath is for the log alone."""

    def __init__(self, cause: str) -> None:
        super().__init__(503, cause, "Try again shortly; nothing that the hub acknowledged is lost", 1)


def reason(error: BaseException) -> str:
    """One line for the operator, from the error at the bottom."""
    while error.__cause__:
        error = error.__cause__
    return " ".join(str(error).split())[:300] or type(error).__name__
