"""What the writer of a note is told, on this machine and on a hub."""

from collections.abc import Callable

from threadkeep.base.masking import Masker
from threadkeep.notes.likeness import Saved
from threadkeep.notes.markdown import first_line

_NAMESAKES_SHOWN = 3
_OPENING_LENGTH = 160


def title_warning(saved: Saved, masker: Masker, how_to_supersede: Callable[[str], str]) -> str | None:
    """That a title is taken, by which notes, and what to do about it. None if it is not."""
    if not (others := saved.namesakes):
        return None
    named = ", ".join(
        f'{note.ref} ("{first_line(note.body, _OPENING_LENGTH, masker)}")'
        for note in others[:_NAMESAKES_SHOWN]
    )
    more = f" and {len(others) - _NAMESAKES_SHOWN} more" if others[_NAMESAKES_SHOWN:] else ""
    return (
        f"That title is also taken by the existing {named}{more}. Each is kept. "
        f"If the new note replaces it, supersede it: {how_to_supersede(others[0].ref)}."
    )


def for_agent(saved: Saved, owner: str, masker: Masker) -> str:
    note = saved.note
    parts = [
        f"{'Saved' if saved.is_new else 'Already saved as'} {note.ref} (version {note.version}) for {owner}."
    ]
    if not saved.is_new:
        title = first_line(note.title, _OPENING_LENGTH, masker)
        parts.append(f'"{title}" has the same text, so no note was added.')
    parts += ["It is pinned."] if note.is_pinned else []
    parts += [f"It supersedes {older.ref}." for older in saved.superseded]
    warning = title_warning(saved, masker, lambda ref: f'call again with supersedes=["{ref}"]')
    return " ".join([*parts, warning] if warning else parts)


def verb_for(pinned: bool | None, retire: bool) -> str:
    return "Retired" if retire else "Pinned" if pinned else "Unpinned"
