"""Planning to forget a text: where it is, what it matches, and where it would stay."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from threadkeep.archive import catalog, patterns
from threadkeep.archive.database import Connection
from threadkeep.archive.records import Chunk, load_chunk, original
from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.decodings import unescaped
from threadkeep.archive.tombstones.model import Tombstone, Tombstones
from threadkeep.archive.tombstones.texts import MARK, SHORTEST, UNMISTAKABLE, Text, Texts, weight
from threadkeep.base.errors import BadRequest, StoreError
from threadkeep.base.masking import MASK, Masker
from threadkeep.base.model import FORGOTTEN, Forgotten, Match, count_text
from threadkeep.base.settings import Settings
from threadkeep.derive.filtering import TombstoneFilter, is_disguised
from threadkeep.notes import bundle
from threadkeep.notes.note import Note
from threadkeep.notes.paths import slug
from threadkeep.notes.scrubbing import without_texts
from threadkeep.search.index import generation_of
from threadkeep.upkeep.forget.files import is_note, walk
from threadkeep.upkeep.forget.plan import ForgetPlan, TextScan, remains

_MATCHES_LISTED = 200
_CONTEXT = 30
_MASKED_BYTES = 400  # Around a match, so that a secret next to it is seen whole.
_QUOTE = r'(?<!\\)"'
_ATTACHMENT_BYTES = 64 << 20


def plan_text(
    db: Connection, settings: Settings, wording: str, notes: Iterable[Note], scan: TextScan
) -> ForgetPlan:
    if weight(wording := wording.strip()) < SHORTEST or wording.lower() in FORGOTTEN:
        raise BadRequest("That text is too short to forget safely", f"Give at least {SHORTEST} characters")
    known = (Text(*item.value) for item in table.load(db).only("words"))
    text = next((one for one in known if one.is_for(wording)), None) or Text.of(wording)
    # Most punctuation is gone from a note's name. Too little left of the text could be another title.
    slugs = [Text.of(name)] if len(name := slug(wording)) >= 0.8 * len(wording) and name != "note" else []
    survey = _Survey(text, wording, patterns.masker(db, settings))
    if scan.generation != generation_of(db):
        scan.restart(generation_of(db))
    earlier, scan.chunks = scan.chunks, []
    later = db.execute("SELECT id FROM chunks WHERE id > ?", (scan.last,)).fetchall()
    for number in (*earlier, *(number for (number,) in later)):
        scan.last = max(scan.last, number)
        try:
            chunk = original(db, load_chunk(db, number))
        except StoreError:
            scan.chunks.append(number)  # Erasing then refuses a damaged store.
            continue
        if is_disguised(chunk) or text.may_be_in(chunk.data, wording):
            scan.chunks.append(number)
            survey.add(chunk)
        else:
            scan.longer_words += survey.in_longer_words(chunk.data, 0)
    edited = [
        note.path for note in notes if survey.add_note(note, bundle.load(settings, note.path).data, slugs)
    ]
    holding = [entry for entry in catalog.entries_and_files(db) if entry.row in survey.rows]
    left = [*survey.remains(scan.longer_words), *_attachments(settings.notes_dir, text)]
    if any(patterns.without(one, Texts([text]).erased) != one for one in settings.secret_patterns):
        left.append("That text in the setting `secret_patterns`. Take it out there, and forget it again.")
    left += remains(db, holding)
    summary = Forgotten(
        [entry.session for entry in holding], survey.records, edited, left, (), survey.matches
    )
    return ForgetPlan(survey.tombstones, summary, slugs=slugs, chunks=scan.chunks)


class _Survey:
    def __init__(self, text: Text, wording: str, masker: Masker) -> None:
        self._text, self._masker = text, masker
        cases = (wording, wording.lower(), wording.upper()) if weight(wording) < UNMISTAKABLE else ()
        forms = {form for case in cases for form in (case, json.dumps(case)[1:-1])}
        self._spellings = {form.encode(errors="replace").lower() for form in forms}
        self.tombstones = Tombstones([Tombstone("words", text)])
        self.rows: set[int] = set()
        self.records = 0
        self._matches: dict[tuple[str, str, str], Match] = {}
        self._spared: Counter[str] = Counter()

    @property
    def matches(self) -> list[Match]:
        return list(self._matches.values())

    def add(self, chunk: Chunk) -> None:
        key, is_json = chunk.key, chunk.shape != "text"
        clean = TombstoneFilter(self.tombstones, key, chunk.kind, chunk.shape, chunk.time)(chunk.data)
        whole = len(self._text.spans(clean, is_json))
        self._spared["structure"] += whole
        self._spared["longer"] += self.in_longer_words(clean, whole)
        if clean == chunk.data:
            return
        self.rows.add(chunk.session)
        for old, new in zip(chunk.records(), chunk._replace(data=clean).records(), strict=True):
            if old != new:
                self.records += 1
                self._note_match(str(key), old, is_json, new.find(MARK))

    def in_longer_words(self, data: bytes, whole: int) -> int:
        """How often `data` has the text in its usual spellings, beyond so many `whole` words."""
        if not self._spellings:
            return 0
        lowered = data.lower()
        return max(sum(map(lowered.count, self._spellings)) - whole, 0)

    def add_note(self, note: Note, data: bytes, slugs: list[Text]) -> bool:
        texts = Texts([self._text, *slugs])
        self._note_match(note.ref, note.text.encode(errors="replace"), is_json=False, first=0)
        return without_texts(data, texts) != data or bool(
            texts.found_in(os.path.basename(note.path).encode())
        )

    def remains(self, longer_words: int) -> Iterator[str]:
        if count := self._spared["longer"] + longer_words:
            yield f"That text as a part of longer words, in {count_text(count, 'place')}."
        if count := self._spared["structure"]:
            yield f"That text as a key, an id, a folder or a chat's peer, in {count_text(count, 'place')}."

    def _note_match(self, where: str, data: bytes, is_json: bool, first: int) -> None:
        """Note the first match from `first` on, with its surroundings."""
        if len(self._matches) >= _MATCHES_LISTED:
            return
        for start, end in [span for span in self._text.spans(data, is_json) if span[1] > first][:1]:
            pieces = [
                data[max(start - _MASKED_BYTES, 0) : start],
                data[start:end],
                data[end:][:_MASKED_BYTES],
            ]
            before, found, after = (piece.decode(errors="replace") for piece in pieces)
            if is_json:  # Only the string that it is in.
                before, after = re.split(_QUOTE, before)[-1], re.split(_QUOTE, after)[0]
                before, found, after = map(unescaped, (before, found, after))
            if self._masker.mask(whole := before + found + after) is not whole:
                before, found, after = self._masked(before, found, after)
            # The text may be a secret, which the caller hides only in the match itself.
            before, after = map(Texts([self._text]).erased, (before, after))
            shown = (before[-_CONTEXT:], found, after[:_CONTEXT])
            self._matches.setdefault(shown, Match(where, *shown))

    def _masked(self, before: str, found: str, after: str) -> tuple[str, str, str]:
        """A match that is part of a secret is shown without any of its surroundings."""
        apart = self._masker.mask(before), found, self._masker.mask(after)
        return apart if "".join(apart) == self._masker.mask(before + found + after) else ("", MASK, "")


def _attachments(notes_dir: str, text: Text) -> Iterator[str]:
    for path in walk(notes_dir):
        if not is_note(notes_dir, path) and os.path.basename(path) not in ("index.md", "log.md"):
            with suppress(OSError), open(path, "rb") as file:
                if text.spans(
                    os.fsencode(path.removeprefix(notes_dir)) + b" " + file.read(_ATTACHMENT_BYTES)
                ):
                    yield f"That text in a file that is no note, which stays whole: {path}"
