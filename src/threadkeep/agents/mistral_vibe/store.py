"""Taking a session's entries out of its store.

`CURRENT` names a snapshot, whose manifest lists the chunks that hold the entries. A chunk never changes: the
last is replaced by a longer one at each turn. What happened since the snapshot is in a journal.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from threadkeep.agents.mistral_vibe.speech import summary_in
from threadkeep.base.errors import REREAD, UNKNOWN_FORMAT, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.sources import Owner, Rows
from threadkeep.formats.values import mapping, objects, parse, read_bytes, read_settings, string, text_of

_FORMAT = "mistral.vibe.unified-session-store/v1"
_FILE_LIMIT = 256 << 20
_DESCRIBING = ("createdAt", "updatedAt", "title", "tokenUsage")


def extract(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    folder, current = os.path.dirname(path), _load(path)
    if current["store_format"] != _FORMAT:
        raise Unreadable("is a store of an unknown version", UNKNOWN_FORMAT)
    snapshot = f"{folder}/generations/{os.path.basename(current['generation'])}"
    manifest, runtime = _load(f"{snapshot}/manifest.json"), _load(f"{snapshot}/runtime-state.json")
    state = _load(f"{snapshot}/projection-state.json")["snapshot"]
    owner, done, damage = _owner(current["session_id"], runtime), [], None
    # The first releases kept the entries in the snapshot itself.
    yield Rows(owner, "entry", _with_summary(state["history"]["entries"], folder, manifest))
    for chunk in manifest["projection_state"].get("chunks") or ():
        try:
            if chunk not in cursor.get("chunks", ()):
                yield Rows(owner, "entry", _with_summary(_chunk(folder, chunk), folder, manifest))
            done.append(chunk)
        except Unreadable as error:
            damage = error
    cursor["chunks"] = done
    changes = list(
        _changes(f"{folder}/journal/{os.path.basename(manifest['recovery_journal_segment']['path'])}")
    )
    yield Rows(owner, "entry", [entry for change in changes for entry in _entries_of(change)])
    latest = [state, *(change["state"] for change in changes if "state" in change)][-1]["session"]
    described = {name: latest.get(name) for name in _DESCRIBING}
    yield Rows(
        owner,
        "session",
        [described | {"model": _model(folder, runtime), "hasPrompt": bool(latest.get("preview"))}],
    )
    if damage:
        raise damage


def _owner(session: str, runtime: Json) -> Owner:
    """A session of the older kind is copied into a new one when it is resumed."""
    details, identity = runtime["session_metadata"], mapping(runtime.get("identity"))
    source = mapping(mapping(runtime.get("import_provenance")).get("source"))
    observed: dict[str, Json] = {}
    if parent := string(details.get("parent_session_id")):
        observed = {
            "relation": "subagent" if identity.get("kind") == "subagent" else "fork",
            "parents": [parent],
        }
    elif parent := string(source.get("session_id")):
        observed = {"relation": "continuation", "parents": [parent]}
    return Owner(session, string(details.get("cwd")), observed)


def _model(folder: str, runtime: Json) -> Json:
    """The model in use now. A sub-agent names none, and is taken to use that of its root."""
    details = runtime["session_metadata"]
    root = f"{os.path.dirname(folder)}/{os.path.basename(details.get('root_session_id') or folder)}"
    meta = read_settings(f"{folder}/meta.json") or read_settings(f"{root}/meta.json")
    return string(mapping(meta.get("config")).get("model_name")) or details.get("active_model")


def _with_summary(entries: list[Json], folder: str, manifest: Json) -> list[Json]:
    """Add the summary to the last compaction. Only the model's context has it, and only until the next."""
    compactions = [entry for entry in entries if mapping(entry).get("kind") == "compaction"]
    if compactions and (length := mapping(compactions[-1].get("details")).get("summaryLength")):
        chunks = (_chunk(folder, chunk) for chunk in manifest["checkpoint"].get("chunks") or ())
        texts = (
            text_of(item["message"]["content"]) for chunk in chunks for item in chunk if _is_injected(item)
        )
        with suppress(Unreadable):
            summary = next(filter(None, map(summary_in, texts)), None)
            # Its length tells whether it is this compaction's, or a later one's.
            if summary and length in (len(summary), len(summary.encode(errors="replace"))):
                compactions[-1]["summary"] = summary
    return entries


def _is_injected(item: Json) -> bool:
    return mapping(item).get("source") == "injection"


def _changes(journal: str) -> Iterator[Json]:
    """The journal's changes to the entries and the session. Its other records are the harness's own."""
    with suppress(FileNotFoundError):
        lines = read_bytes(journal, _FILE_LIMIT).split(b"\n")
        for record in objects(line for line in lines if b'"projection_' in line):
            payload = record["payload"]
            yield from payload.get("delta") or ()
            if whole := payload.get("snapshot"):
                yield {"state": whole, "entries": whole["history"]["entries"]}


def _entries_of(change: Json) -> list[Json]:
    return [change["entry"]] if "entry" in change else list(change.get("entries") or ())


def _chunk(folder: str, name: str) -> list[Json]:
    return list(_load(f"{folder}/chunks/{os.path.basename(name)}.json"))


def _load(path: str) -> Json:
    """Vibe deletes a snapshot two turns later, so a missing file may only mean that we came late."""
    try:
        return parse(read_bytes(path, _FILE_LIMIT))
    except (FileNotFoundError, ValueError) as error:
        raise Unreadable(f"needs {path}, which cannot be read as JSON", REREAD) from error
