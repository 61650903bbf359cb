"""Packing parts into batches. The next is read from the archive while the hub stores the last."""

from collections.abc import Iterable, Iterator

from threadkeep.remote import wire
from threadkeep.remote.hub.future import Future
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.parts import Limits, Part
from threadkeep.tuples import NamedTuple


class Delivered(NamedTuple):
    parts: list[Part]
    receipt: wire.Receipt


def deliver(link: Link, parts: Iterable[Part], limits: Limits) -> Iterator[Delivered]:
    """Send parts in batches, saving each batch's cursors so that the next push starts after it."""
    sending: Future[Delivered] | None = None
    for packed in _packed(parts, limits):
        before = sending and sending.result()
        sending = Future(_send, link, packed)
        if before:
            yield before
    if sending:
        yield sending.result()


def _packed(parts: Iterable[Part], limits: Limits) -> Iterator[list[Part]]:
    packed: list[Part] = []
    size = count = 0
    for part in parts:
        messages = len(part.content.messages) if isinstance(part.content, wire.PushedSession) else 1
        size, count = size + part.size + 1, count + max(messages, 1)
        is_full = size > limits.bytes * 15 // 16 or count > limits.messages
        if packed and (is_full or part.machine != packed[0].machine):
            yield packed
            packed, size, count = [], part.size, messages
        packed.append(part)
    if packed:
        yield packed


def _send(link: Link, parts: list[Part]) -> Delivered:
    batch = wire.Batch(
        parts[0].machine or link.machine,
        [part.content for part in parts if isinstance(part.content, wire.PushedSession)],
        [part.content for part in parts if isinstance(part.content, wire.PushedNote)],
    )
    receipt = link.client.send("POST", "push", batch, wire.Receipt)
    stored = (part for part in parts if getattr(part.content, "path", None) not in receipt.conflicts)
    link.marks.save({name: value for part in stored for name, value in part.cursors.items()})
    return Delivered(parts, receipt)
