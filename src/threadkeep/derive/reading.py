"""Running a client's reader on one record. A flaw costs only the rest of that record."""

import re

from threadkeep.agents import CLIENTS
from threadkeep.archive.images import STAND_IN_PATTERN
from threadkeep.base.model import RECALL_MARK, Json
from threadkeep.derive import own_records
from threadkeep.derive.summaries import updated
from threadkeep.formats.items import (
    SHAPE_ERRORS,
    Aside,
    Branch,
    Continues,
    Folder,
    Touched,
    Turn,
    UnknownRecord,
)
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import Several, string
from threadkeep.fs.encoding import well_formed
from threadkeep.tuples import NamedTuple

_PARTS_PER_RECORD = 1 << 24
_ADDED_TO_BRIEF = 1 << 23
_COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"


class Reading(NamedTuple):
    """One record's turns, not yet masked, what else it holds, and its session afterwards."""

    turns: list[Turn]
    asides: list[Aside]
    summary: Summary
    failure: Exception | None

    @property
    def files(self) -> list[str]:
        """Those that the record names, as it spells them."""
        named = (aside.path for aside in self.asides if isinstance(aside, Touched))
        worked_on = (getattr(work, "path", None) for turn in self.turns for work in turn.work or ())
        return list(
            dict.fromkeys(path.strip() for path in (*named, *worked_on) if path and isinstance(path, str))
        )


def read_record(client: str, kind: str, record: Json, summary: Summary) -> Reading:
    """Read any kept record. The reader may set keys in `summary.state`."""
    if type(record) is Several:
        return _read_several(client, kind, record, summary)
    turns, asides = [], []
    try:
        if read_own := own_records.READERS.get(kind):
            items = read_own(record, summary)
        else:
            spec = CLIENTS[client]
            items, folder = (
                spec.read(kind, record, summary),
                kind == "transcript" and spec.layout.folder_of(record),
            )
            if folder and folder != summary.tally.folder:
                summary = updated(summary, Folder(folder))
        for item in items:
            if type(item) is Turn:
                turns.append(turn := _cleaned(item))
                if turn.role == "user" and turn.text.startswith(RECALL_MARK):
                    turns[-1:], summary = _with_brief(turn, summary)
            elif isinstance(item, Aside):
                asides.append(item)
                if type(item) is Branch and not summary.tally.branch:
                    summary = summary._replace(tally=summary.tally._replace(branch=string(item.name)))
            else:
                summary = updated(summary, item)
    except (UnknownRecord, *SHAPE_ERRORS) as failure:
        return Reading(turns, asides, summary, failure)
    return Reading(turns, asides, summary, None)


def _read_several(client: str, kind: str, records: Several, summary: Summary) -> Reading:
    whole = Reading([], [], summary, None)
    for number, record in enumerate(records):
        turns, asides, summary, failure = read_record(client, kind, record, whole.summary)
        turns = [turn._replace(part=number * _PARTS_PER_RECORD + turn.part) for turn in turns]
        whole = Reading(whole.turns + turns, whole.asides + asides, summary, whole.failure or failure)
    return whole


def _with_brief(turn: Turn, summary: Summary) -> tuple[list[Turn], Summary]:
    """Part our own brief, which a person gave as a prompt, from whatever they added below it."""
    if source := re.match(r"Handoff from (\S+?)\.(?:\s|$)", turn.text.removeprefix(RECALL_MARK).lstrip()):
        summary = updated(summary, Continues(source[1]))
    quotes = list(re.finditer(r"(?m)^>.*", turn.text))
    end = quotes[-1].end() if quotes else len(turn.text)
    brief = turn._replace(role="summary", text=turn.text[:end], label="brief")
    return [brief, turn._replace(part=_ADDED_TO_BRIEF + turn.part, text=turn.text[end:].strip())], summary


def _cleaned(turn: Turn) -> Turn:
    """The turn with its text as that is indexed and shown."""
    if not isinstance(turn.text, str):
        raise TypeError("its text is not a string")
    text = well_formed(turn.text).strip()
    if "\x1b" in text:
        text = re.sub(_COLOUR_CODE, "", text)
    if "[image " in text:
        text = re.sub(STAND_IN_PATTERN, "[image]", text)
    return turn if text is turn.text else turn._replace(text=text)
