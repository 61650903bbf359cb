"""An agent of the user's own, whose messages are imported, appended or checkpointed."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.chat import TIME_FIELDS, read_message, stated_time
from threadkeep.formats.items import Began, Item, Title
from threadkeep.formats.spec import Layout, Spec
from threadkeep.formats.summary import Summary


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    """A record is `{"session": {...}}`, or `{"message": {...}, "number": n}` with perhaps a `time`."""
    if "session" in record:
        yield Began(record.get("time"))
        yield Title(record["session"].get("title"))
    else:
        message = record["message"]
        time = stated_time(message) or record.get("time")
        yield from read_message(message, session, time, f"#{record['number']}")


SPEC = Spec(
    title="Your own agent",
    version=2,
    read=read,
    layout=Layout(said=("message", "appended"), times=("time", *(f"message.{name}" for name in TIME_FIELDS))),
)
