"""What the records of a chat in VS Code mean. `requests.py` makes them."""

from collections.abc import Iterator

from threadkeep.agents.copilot_vscode.tools import answers_in, read_call, read_edit, read_result
from threadkeep.base.model import Json
from threadkeep.formats.items import Began, Item, Links, Title, Turn, UnknownRecord, Usage
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.values import count, leaves, mapping, string, timestamp


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "header":
        yield Began(timestamp(record["creationDate"]), is_creation=True, lists=False)
        yield Title(record["customTitle"])
        return
    time, anchor = timestamp(record["timestamp"]), record["anchor"]
    match record["type"]:
        # A button that was pressed, or a terminal that has news, sends a prompt too.
        case "prompt" if record.get("confirmation") or record.get("isSystemInitiated"):
            yield Turn(0, "tool", record["text"], time, anchor, NOTICE)
        case "prompt":
            yield Turn(0, "user", record["text"], time, anchor)
        case "reply":
            yield Turn(0, "assistant", record["text"], time, anchor, grows=True)
        case "thinking":
            yield Turn(0, "assistant", "".join(leaves(record.get("value"))), time, anchor, "reasoning", True)
        case "summary":
            yield Turn(0, "summary", record["text"], time, anchor)
        case "error":
            yield Turn(0, "tool", record["text"], time, anchor, NOTICE)
        case "warning" | "info" | "systemNotification":
            yield Turn(0, "tool", mapping(record["content"]).get("value") or "", time, anchor, NOTICE)
        case "questionCarousel":
            yield from answers_in(record.get("data"), time, anchor)
        case "call":
            if child := record.get("subagent"):
                titles = {child: title} if (title := string(record["arguments"]["description"])) else {}
                yield Links(children=[child], spawns={child: anchor}, child_names=titles)
            yield from read_call(session, time, anchor, record["name"], record["arguments"])
        case "result":
            yield from read_result(session, time, anchor, record)
        case "textEditGroup":
            yield from read_edit(session, time, anchor, record)
        case "usage":
            model = (string(record["model"]) or "").removeprefix("copilot/")
            yield Usage(anchor, model or None, time, count(record["input"]), count(record["output"]))
        case unknown:
            raise UnknownRecord(unknown)
