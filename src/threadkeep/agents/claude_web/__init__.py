"""The data export of Claude on the web."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.chat import read_message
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
    time, anchor = timestamp(record.get("created_at")), record.get("uuid") or record.get("created_at")
    message = {"role": record["sender"], "content": record.get("content") or record.get("text")}
    yield from read_message(message, session, time, anchor)
    for part, attachment in enumerate(record.get("attachments") or (), start=_FIRST_ATTACHMENT):
        text = f"{attachment.get('file_name') or ''}\n{attachment.get('extracted_content') or ''}"
        yield Turn(part, "tool", text, time, anchor, "attachment")


def _split(conversation: dict[str, Json]) -> tuple[str, list[Json]]:
    if not isinstance(messages := conversation["chat_messages"] or [], list):
        raise TypeError("its messages are not a list")
    return string(conversation.get("uuid")) or content_id(messages), messages


SPEC = Spec(
    title="Claude",
    version=1,
    read=read,
    layout=Layout(said=("message",), times=("created_at",)),
    export=Export("chat_messages", _split),
)
