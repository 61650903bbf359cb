"""Cleaning a session's records of all that is forgotten, on their way in or where they are kept."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, TypedDict

from threadkeep.agents import CLIENTS, OWN_CLIENT
from threadkeep.archive.records import Chunk, split_lines
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.model import AGENT_FILE, Json, SessionKey
from threadkeep.derive.own_records import CHECKPOINT, OBSERVED
from threadkeep.formats.sources import Shape
from threadkeep.formats.spec import Layout
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import first_object, mapping, timestamp
from threadkeep.fs.encoding import decode, wide_encoding


class TombstoneFilter:
    """Takes one session's records of one kind, in order. A forgotten line stays as an empty one."""

    def __init__(
        self,
        tombstones: Tombstones,
        key: SessionKey,
        kind: str,
        shape: Shape,
        time: int,
        is_faded: bool = False,
    ) -> None:
        """`time` is when their source last changed."""
        self._key, self._kind, self._shape, self._is_faded = key, kind, shape, is_faded
        self._layout = _layout(key.client, kind)
        # A period takes what was said in it. What describes a session, such as whom it is sealed to, stays.
        is_said = kind in (CHECKPOINT, *self._layout.said)
        self._periods = tombstones.periods(key) if is_said else []
        # Retention judges a checkpoint as a whole, by when it was saved.
        if tombstones.expired_until >= 0 and is_said and kind != CHECKPOINT:
            self._periods.append((0, tombstones.expired_until))
        has_words = kind != OBSERVED
        self._texts = tombstones.texts if has_words and tombstones.only("words", "text") else None
        has_echoes = has_words and shape != "text"
        self._echoes = tombstones.echoes(key, with_expired=kind != CHECKPOINT) if has_echoes else set()
        self._is_forgotten = is_faded or (shape != "lines" and self._covers(time))

    def __call__(self, data: bytes) -> bytes:
        """A file in UTF-16 becomes UTF-8 if it has to change."""
        if not (self._periods or self._texts or self._echoes):
            return data
        narrow = decode(data).encode() if wide_encoding(data[:4]) else data
        clean = self._without_words(self._without_periods(narrow) if self._periods else narrow)
        return data if clean == narrow else clean

    def _without_periods(self, data: bytes) -> bytes:
        if self._shape == "lines":
            if self._is_outside_periods(data):
                return data
            return b"".join(
                line if self._keeps(first_object([line])) else b"\n" for line in split_lines(data)
            )
        if self._shape == "text":
            return b"\n" if self._is_forgotten else data
        messages = (document := first_object([data])).get(field := self._layout.messages or "", ())
        kept = [message for message in messages if self._keeps(mapping(message))]
        return data if len(kept) == len(messages) else json.dumps(document | {field: kept}).encode()

    def _is_outside_periods(self, lines: bytes) -> bool:
        """Whether a quick look at their times alone shows that all these lines stay."""
        paths = self._layout.times
        if self._is_forgotten or self._layout.time_of is not Layout().time_of:
            return False
        try:
            records = _reader_of_times(tuple(paths))(lines)
        except (ValueError, RecursionError):
            return False
        moments: list[int] = []
        for name, _, rest in (path.partition(".") for path in paths):
            stated = [_at(record.get(name), rest) if rest else record.get(name) for record in records]
            moments += filter(None, map(timestamp, stated))
        return not any(since <= moment <= until for since, until in self._periods for moment in moments)

    def _without_words(self, data: bytes) -> bytes:
        if self._texts and self._layout.split_fields and self._shape != "text":
            from threadkeep.derive.pieces import without_pieces

            data = without_pieces(data, self._layout.split_fields, self._texts.erased)
        found = self._texts.found_in(data, self._shape != "text") if self._texts else []
        if self._shape == "text" or not (found or self._echoes):
            for text in found:
                data = text.erased(data)
            return data
        from threadkeep.archive.tombstones.echoes import digests
        from threadkeep.derive.scrubbing import Scrubber

        scrubber = Scrubber(self._key, self._kind, self._layout)
        records = split_lines(data) if self._shape == "lines" else [data]

        def is_echo(string: str) -> bool:
            return not self._echoes.isdisjoint(digests(self._key, string))

        if self._echoes:
            records = [scrubber.without_echoes(record, is_echo) for record in records]
        for text in found:
            records = [scrubber.without_text(record, text) for record in records]
        return b"".join(records)

    def _keeps(self, record: Json) -> bool:
        """Whether a record stays. One that states no time goes with the one before it."""
        times = (timestamp(_at(record, path)) for path in self._layout.times)
        if moment := self._layout.time_of(record) or next(filter(None, times), None):
            self._is_forgotten = self._covers(moment)
        is_header = record.get("type") in self._layout.header_types or fields_of(record) is not None
        return not self._is_forgotten or (is_header and not self._is_faded)

    def _covers(self, moment: int) -> bool:
        return any(since <= moment <= until for since, until in self._periods)


def is_disguised(chunk: Chunk) -> bool:
    """Whether a text may lie in it in a form that only a `TombstoneFilter` finds."""
    return bool(_layout(chunk.client, chunk.kind).split_fields or wide_encoding(chunk.data[:4]))


@cache
def _reader_of_times(paths: tuple[str, ...]) -> Callable[[bytes], list[Json]]:
    """It builds only the fields that lead to a time."""
    from msgspec.json import Decoder

    fields = {path.partition(".")[0]: Any for path in paths}
    return Decoder(TypedDict("Times", fields, total=False)).decode_lines  # type: ignore[operator]


def _layout(client: str, kind: str) -> Layout:
    """A checkpoint holds chat messages, whichever client its session has."""
    if kind == AGENT_FILE:
        return Layout(said=(AGENT_FILE,))
    return CLIENTS[client if client in CLIENTS and kind != CHECKPOINT else OWN_CLIENT].layout


def _at(record: Json, path: str) -> Json:
    for name in path.split("."):
        record = mapping(record).get(name)
    return record


def cleaned_messages(tombstones: Tombstones, key: SessionKey, messages: list[Json]) -> list[Json]:
    """A checkpoint's messages, less what is forgotten. `key` may lack its client."""
    if not key.client:
        key = next((other for other in tombstones.cut_sessions if other.id == key.id), key)
    if not (tombstones.only("words", "text") or tombstones.periods(key)):
        return messages
    lines = b"".join(json.dumps({"message": message}).encode() + b"\n" for message in messages)
    if (clean := TombstoneFilter(tombstones, key, CHECKPOINT, "lines", 0)(lines)) == lines:
        return messages
    return [json.loads(line)["message"] for line in clean.split(b"\n") if line]
