"""Running a client's reader on one record. A flaw costs only the rest of that record."""

import re
from typing import NamedTuple

from threadkeep.agents import CLIENTS
from threadkeep.archive.images import STAND_IN_PATTERN
from threadkeep.base.model import Json
from threadkeep.derive import own_records
from threadkeep.derive.summaries import updated
from threadkeep.formats.items import SHAPE_ERRORS, Folder, Touched, Turn, UnknownRecord
from threadkeep.formats.summary import Summary
from threadkeep.fs.encoding import well_formed

_COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"


class Reading(NamedTuple):
    """One record's turns, not yet masked, the files that it touched, and its session afterwards."""

    turns: list[Turn]
    files: list[str]
    summary: Summary
    failure: Exception | None


def read_record(client: str, kind: str, record: Json, summary: Summary) -> Reading:
    """Read any kept record. The reader may set keys in `summary.state`."""
    turns, files = [], []
    try:
        if read_own := own_records.READERS.get(kind):
            items = read_own(record, summary)
        else:
            spec = CLIENTS[client]
            items, folder = (
                spec.read(kind, record, summary),
                kind == "transcript" and spec.layout.folder_of(record),
            )
            if folder and folder not in summary.lineage.folders:
                summary = updated(summary, Folder(folder))
        for item in items:
            if type(item) is Turn:
                turns.append(_cleaned(item))
            elif not isinstance(item, Touched):
                summary = updated(summary, item)
            elif isinstance(item.path, str):
                files.append(item.path)
    except (UnknownRecord, *SHAPE_ERRORS) as failure:
        return Reading(turns, files, summary, failure)
    return Reading(turns, files, summary, None)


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
