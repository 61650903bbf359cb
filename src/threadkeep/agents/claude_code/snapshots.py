"""What Claude Code records of a file beside the result of reading or editing it."""

from threadkeep.base.model import Json
from threadkeep.formats.values import mapping
from threadkeep.formats.work import Edit, FileSnapshot


def snapshot_in(details: dict[str, Json]) -> FileSnapshot | None:
    """The file as a call found it. `details` is a record's `toolUseResult`."""
    if file := mapping(details.get("file")):
        return _read(file)
    original = details.get("originalFile", details.get("originalFileContents"))
    if original and isinstance(original, str):
        return FileSnapshot(original, applied=_applied(details))
    return _first_hunk(details)


def _read(file: dict[str, Json]) -> FileSnapshot | None:
    text, line = file.get("content"), file.get("startLine")
    if not (isinstance(text, str) and isinstance(line, int)):
        return None
    has_all_lines = line <= 1 and file.get("numLines") == file.get("totalLines")
    return FileSnapshot(text, has_all_lines and not file.get("truncatedByTokenCap"), max(line, 1))


def _first_hunk(details: dict[str, Json]) -> FileSnapshot | None:
    """Of a large file, only the patch is recorded."""
    hunks = details.get("structuredPatch")
    hunk = mapping(hunks[0]) if hunks and isinstance(hunks, list) else {}
    lines, start = hunk.get("lines"), hunk.get("oldStart")
    if not (isinstance(lines, list) and isinstance(start, int)):
        return None
    text = "\n".join(line[1:] for line in map(str, lines) if line.startswith((" ", "-")))
    return FileSnapshot(text, is_whole=False, line=max(start, 1), applied=_applied(details))


def _applied(details: dict[str, Json]) -> Edit | None:
    """The person may have changed an edit before accepting it, and quotes are fitted to the file's."""
    before, after = details.get("oldString"), details.get("newString")
    if not (isinstance(before, str) and isinstance(after, str)):
        return None
    # Deleting a text that ends a line deletes the line's end too.
    if not after and not before.endswith("\n") and _ends_a_line(before, details):
        before += "\n"
    return Edit(str(details.get("filePath")), "replace", before, after, details.get("replaceAll") is True)


def _ends_a_line(text: str, details: dict[str, Json]) -> bool:
    if isinstance(original := details.get("originalFile"), str):
        return f"{text}\n" in original
    hunks = details.get("structuredPatch")
    lines = mapping(hunks[0]).get("lines") if hunks and isinstance(hunks, list) else None
    last = text.rpartition("\n")[2].strip()
    return isinstance(lines, list) and any(
        line[:1] == "-" and line.endswith(last) for line in map(str, lines)
    )
