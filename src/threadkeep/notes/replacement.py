"""What someone else may put in the place of a note, which will reach its owner's file."""

from threadkeep.base.errors import BadRequest
from threadkeep.notes import front_matter
from threadkeep.notes.note import NO_FRONT_MATTER, Note, parse_note


def check_replacement(old: bytes, new: bytes) -> None:
    """Raise BadRequest if the new file is blank or its front matter broken, unless it was so already."""
    before, after = _parsed(old), _parsed(new)
    if before.body.strip() and not after.body.strip():
        raise BadRequest("The note is empty", "Give it some text, or retire it")
    if after.fault and _head(new) != _head(old):
        lost = "Its front matter is gone" if after.fault == NO_FRONT_MATTER else after.fault
        raise BadRequest(f"The note cannot be saved. {lost}", "Correct the lines between the two ---")


def _parsed(data: bytes) -> Note:
    return parse_note("/note.md", data, 0, "")


def _head(data: bytes) -> tuple[str | None, bool]:
    text = front_matter.clean_text(data)
    return front_matter.split(text)[0], front_matter.is_unclosed(text)
