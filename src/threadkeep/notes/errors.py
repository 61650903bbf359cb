"""The error that only notes raise."""

from threadkeep.errors import ThreadkeepError


class Conflict(ThreadkeepError):
    """A write would replace something that its author has not seen. Nothing was written."""
