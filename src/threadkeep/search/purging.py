"""Copying an index without its removed documents, whose words stay in a segment until that is rewritten."""

import json
import os
import shutil
from contextlib import suppress
from uuid import uuid4

import tantivy

from threadkeep.base.model import Json
from threadkeep.fs.durable import flush, opened_folder, write_file
from threadkeep.fs.private import close_to_others
from threadkeep.search.index import open_index

_META, _MANAGED = "meta.json", ".managed.json"
_MERGED_AT = 8  # Segments of one size.
_MOST_DOCUMENTS = (1 << 31) - 1
_LEAST_HEAP_BYTES = 15_000_000


def copy_purged(source: str, target: str) -> None:
    """Fill the empty folder `target`, durably. Only segments that have lost documents cost anything.

    Raises ValueError, as tantivy does, if one of them could not be rewritten.
    """
    meta = _read_meta(source)
    for name in _files_of(meta["segments"], source):
        _share(f"{source}/{name}", f"{target}/{name}")
    segments = [_rewritten(target, meta, one) if one["deletes"] else one for one in meta["segments"]]
    names = _files_of(segments, target)
    for name in set(os.listdir(target)) - set(names):
        os.unlink(f"{target}/{name}")
    with opened_folder(target) as folder:
        write_file(folder, _MANAGED, [json.dumps([*names, _META]).encode()])
        write_file(folder, _META, [json.dumps(meta | {"segments": segments}).encode()])
    open_index(target)  # This proves it whole, and makes the lock file that a reader would leave open to all.
    close_to_others(target)


def _rewritten(folder: str, meta: Json, segment: Json) -> Json:
    """Have tantivy merge one segment by itself, which its Python binding has no call for.

    So its merge policy is shown the segment among seven that are said to have lost all their documents.
    They count as its size, and are never opened.
    """
    losses = {"num_deleted_docs": _MOST_DOCUMENTS, "opstamp": 0}
    empty = [
        {"segment_id": str(uuid4()), "max_doc": _MOST_DOCUMENTS, "deletes": losses}
        for _ in range(_MERGED_AT - 1)
    ]
    with suppress(FileNotFoundError):
        os.unlink(f"{folder}/{_MANAGED}")  # Or what an earlier merge made would be taken for garbage.
    _write_meta(folder, meta | {"segments": []})
    index = open_index(folder)  # Its reader would look for their files.
    _write_meta(folder, meta | {"segments": [segment, *empty]})
    writer = index.writer(_LEAST_HEAP_BYTES, 1)
    writer.add_document(tantivy.Document())  # This wakes the policy. A commit would first drop the seven.
    writer.wait_merging_threads()
    left = _read_meta(folder)["segments"]
    if len(left) != 1 or left[0]["deletes"]:
        raise ValueError("a segment could not be rewritten")
    return left[0]


def _files_of(segments: list[Json], folder: str) -> list[str]:
    ids = {segment["segment_id"].replace("-", "") for segment in segments}
    return [name for name in os.listdir(folder) if name.partition(".")[0] in ids]


def _share(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no links.
        shutil.copyfile(source, target)
        with open(target, "rb") as file:
            flush(file.fileno())


def _read_meta(folder: str) -> Json:
    with open(f"{folder}/{_META}", "rb") as file:
        return json.load(file)


def _write_meta(folder: str, meta: Json) -> None:
    with open(f"{folder}/{_META}", "w") as file:
        json.dump(meta, file)
