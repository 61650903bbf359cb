"""Replaying the log of changes in which VS Code stores a chat."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.items import SHAPE_ERRORS
from threadkeep.formats.tail import DOCUMENT_BYTES, LIMIT_REMEDY
from threadkeep.formats.values import mapping, parse, parse_document, read_bytes
from threadkeep.fs.encoding import decode, wide_encoding
from threadkeep.fs.private import open_regular

_WHOLE, _SET, _APPEND, _REMOVE = range(4)
_MOST_LOST = 1024  # A log has no more lines than this.


class Chat:
    """A chat's document, with the requests that were undone. `fault` is what was first wrong with its log."""

    def __init__(self, path: str) -> None:
        self.document: dict[str, Json] = {"requests": []}
        self.fault: str | None = None
        self._undone: list[Json] = []
        if path.endswith(".jsonl"):
            self._replay(path)
        elif (data := read_bytes(path, DOCUMENT_BYTES, LIMIT_REMEDY)).strip():
            self.document = parse_document(data)

    def requests(self) -> list[Json]:
        """In the order in which they were made."""
        present = self.document["requests"]
        if not self._undone:
            return list(present)
        by_id = {mapping(one).get("requestId") or id(one): one for one in (*self._undone, *present)}
        return sorted(by_id.values(), key=lambda request: mapping(request).get("timestamp") or 0)

    def _replay(self, path: str) -> None:
        for number, line in enumerate(_lines(path), start=1):
            if not line.strip():
                continue
            try:
                change = parse(line)
            except ValueError:
                if line.endswith("\n"):  # Else it is still being written.
                    self.fault = self.fault or f"line {number} is not valid JSON"
                continue
            try:
                self._apply(change)
            except SHAPE_ERRORS:
                self.fault = self.fault or f"line {number} is not a change that fits the chat"

    def _apply(self, change: Json) -> None:
        kind, requests = change["kind"], self.document["requests"]
        if kind == _WHOLE:
            self.document = change["v"] | {"requests": list(change["v"].get("requests", ()))}
            self._undone += requests
            return
        *above, last = path = change["k"]
        if path[0] not in ("requests", "customTitle", "workingDirectory"):
            return  # Such as the draft in the input box.
        if path == ["requests"]:
            kept = change.get("i", len(requests)) if kind == _APPEND else 0
            self.document["requests"] = [*requests[:kept], *change.get("v", ())]
            self._undone += requests[kept:]
            return
        if path[0] == "requests" and self.fault and path[1] < len(requests) + _MOST_LOST:
            # The line that began a request may be the damaged one.
            requests += [{} for _ in range(len(requests), path[1] + 1)]
        holder: Json = self.document
        for step in above:
            holder = holder[step]
        if kind == _SET:
            holder[last] = change.get("v")
        elif kind == _APPEND:
            holder[last] = [*(holder.get(last) or [])[: change.get("i")], *change.get("v", ())]
        elif kind == _REMOVE:
            holder[last] = None
        else:
            raise ValueError(kind)


def _lines(path: str) -> Iterator[str]:
    with open_regular(path) as file:
        is_wide = wide_encoding(file.read(4))
        file.seek(0)
        if is_wide:
            *ended, last = decode(file.read()).split("\n")
            yield from (*(f"{line}\n" for line in ended), last)
        else:
            yield from map(decode, file)
