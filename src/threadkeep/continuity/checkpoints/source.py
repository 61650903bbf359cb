"""Checkpoints as a source for sync, which makes them searchable. Each session's folder is one source."""

import os
from collections.abc import Iterator

from threadkeep.base.errors import StoreError, Unreadable
from threadkeep.base.model import Json
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import ANY_CLIENT, Collection, Owner, Rows, Segment
from threadkeep.fs.durable import opened_folder, remove_litter


def find(scan: Scan, store: str) -> None:
    for folder in scan.subfolders(f"{store}/checkpoints"):
        scan.folder(folder, Collection(_extract))


def _extract(folder: str, cursor: dict[str, Json]) -> Iterator[Rows | Segment]:
    from threadkeep.continuity.checkpoints import files

    damage = None
    with opened_folder(folder) as descriptor:
        remove_litter(descriptor, names := os.listdir(descriptor))
    names = files.saved_names(names)
    taken = set(cursor.get("taken", ())) & set(names)
    for name in names:
        path = f"{folder}/{name}"
        try:
            if name not in taken:
                yield from (
                    files.read_tail(path) if name.endswith(files.TAIL) else [_rows(files.read_messages(path))]
                )
                taken.add(name)
        except StoreError as error:
            damage = error if os.path.lexists(path) else damage
    cursor["taken"] = sorted(taken)
    if damage:
        raise Unreadable(f"has a checkpoint that cannot be used ({damage.cause})", damage.remedy)


def _rows(saved: Json) -> Rows:
    client, channel, peer = saved.get("conversation") or (saved.get("client"), None, None)
    observed = {"channel": channel, "peer": peer}
    owner = Owner(saved["session_id"], saved.get("cwd"), observed, client or ANY_CLIENT)
    return Rows(owner, CHECKPOINT, ({"message": message} for message in saved["messages"]))
