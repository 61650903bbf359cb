"""The errors that only notes raise."""

from threadkeep.base.errors import BadRequest, ThreadkeepError


class Conflict(ThreadkeepError):
    """A write would replace something that its author has not seen. Nothing was written."""


class NoteTooLarge(BadRequest):
    """A file is over the limit. `size` is its length in bytes."""

    size: int
