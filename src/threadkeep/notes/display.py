"""Notes as they may be shown: the file keeps its secrets, and these copies do not."""

from threadkeep.base.masking import MASK, Masker
from threadkeep.base.model import Json, to_json
from threadkeep.notes.note import Note


def summary(note: Note, masker: Masker) -> dict[str, Json]:
    """All but a note's body and raw keys."""
    left_out = ("body", "text", "fields", "path", "version")
    facts = {name: value for name, value in note._asdict().items() if name not in left_out}
    shown: dict[str, Json] = masked(to_json(facts), masker)
    states = {"is_stale": note.is_stale, "is_pinned": note.is_pinned}
    return {"ref": note.ref, "path": note.path, "version": note.version, **shown, **states}


def in_full(note: Note, masker: Masker) -> dict[str, Json]:
    return summary(note, masker) | {"fields": masked(note.fields, masker), "body": masker.mask(note.body)}


def masked(value: Json, masker: Masker) -> Json:
    if isinstance(value, dict):
        return {masker.mask(key): _masked_under(key, item, masker) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, masker) for item in value]
    if _is_number(value) and (shown := masker.mask(str(value))) != str(value):
        return shown
    return masker.mask(value) if isinstance(value, str) else value


def _masked_under(key: str, value: Json, masker: Masker) -> Json:
    """Mask the value of a key. Some secrets are known only by the name that they are assigned to."""
    shown = masked(value, masker)
    is_scalar = isinstance(shown, str) or _is_number(shown)
    if is_scalar and not masker.mask(f'{key}: "{shown}"').endswith(f'"{shown}"'):
        return MASK
    return shown


def _is_number(value: Json) -> bool:
    return type(value) in (int, float)
