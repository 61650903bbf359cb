"""The data export of Claude on the web."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.chat import read_message
from threadkeep.formats.copies import anchor_of, with_repeats_numbered
from threadkeep.formats.items import Began, Item, Title, Turn
from threadkeep.formats.spec import Export, Layout, Spec
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import content_id, string, timestamp

_FIRST_ATTACHMENT = 2000


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "conversation":
        yield Began(timestamp(record.get("created_at")))
        # An older export may be imported after a newer one.
        yield Title(record.get("name"), time=timestamp(record.get("updated_at")) or 0)
        return
    time, anchor = timestamp(record.get("created_at")), anchor_of(record, "uuid", "created_at")
    message = {"role": record["sender"], "content": record.get("content") or record.get("text")}
    has_words = False
    for item in read_message(message, session, time, anchor):
        has_words = has_words or (isinstance(item, Turn) and bool(item.text))
        yield item
    if not has_words:  # Some messages have empty blocks, and their words only in `text`.
        yield from read_message(message | {"content": record.get("text")}, session, time, anchor)
    for part, attachment in enumerate(record.get("attachments") or (), start=_FIRST_ATTACHMENT):
        text = f"{attachment.get('file_name') or ''}\n{attachment.get('extracted_content') or ''}"
        yield Turn(part, "tool", text, time, anchor, "attachment")


def _split(conversation: dict[str, Json]) -> tuple[str, list[Json]]:
    if not isinstance(messages := conversation["chat_messages"] or [], list):
        raise TypeError("its messages are not a list")
    return string(conversation.get("uuid")) or content_id(messages), list(
        with_repeats_numbered(messages, "uuid")
    )


SPEC = Spec(
    title="Claude",
    version=2,
    read=read,
    layout=Layout(said=("message",), times=("created_at",)),
    export=Export("chat_messages", _split),
)
