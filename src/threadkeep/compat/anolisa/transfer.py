"""Exporting and importing agent-memory's archive format, AMA."""

import json
from collections import Counter
from typing import Annotated

import msgspec

from threadkeep.compat.anolisa import page
from threadkeep.compat.anolisa.errors import EXPECTED, Invalid, Refusal, ToolFailure, cause_of
from threadkeep.compat.anolisa.layout import META, StoreLayout
from threadkeep.compat.anolisa.paths import category_of, checked
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import as_json, now, one_line, stamp
from threadkeep.fs.durable import write_file
from threadkeep.notes import front_matter

_FORMAT, _VERSION = "anolisa-memory-archive", "1.0"

_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Entry(msgspec.Struct):
    path: str
    frontmatter: dict[str, str]
    content: str

    def data(self) -> bytes:
        if not self.frontmatter:
            return self.content.encode()
        fields = {key: page.string_list(value) or value for key, value in self.frontmatter.items()}
        # Most releases export the blank line after the front matter, and some do not.
        return front_matter.join(page.head_of(fields), "\n" + self.content.removeprefix("\n"))


class _Stats(msgspec.Struct):
    by_category: dict[str, _Count]
    by_source: dict[str, _Count]
    total_bytes: _Count


class _Archive(msgspec.Struct):
    version: str
    format: str
    exported_at: str
    agent_id: str
    user_id: str
    total_memories: _Count
    memories: list[_Entry]
    tasks: list[_Entry]
    stats: _Stats


def export(
    layout: StoreLayout, tree: FileTree, category: str | None = None, source: str | None = None
) -> str:
    """The store as an archive. Any unreadable file fails it, since it may be someone's only backup."""
    memories: list[_Entry] = []
    tasks: list[_Entry] = []
    counted = []
    for item in tree.files(is_strict=True):
        try:
            text = tree.text(item.path)
        except EXPECTED as error:
            raise ToolFailure(f"{cause_of(error)}: {item.path}") from error
        found = page.parse(item.path, text, item.status.st_size)
        if item.path.startswith("tasks/"):  # The filters are for memories.
            tasks.append(_exported(found, text))
            continue
        if category and category not in (found.value("category"), category_of(item.path)):
            continue
        if source and source != found.value("source"):
            continue
        memories.append(_exported(found, text))
        counted.append(found)
    stats = _Stats(
        by_category=dict(Counter(filter(None, (one.value("category") for one in counted)))),
        by_source=dict(Counter(filter(None, (one.value("source") for one in counted)))),
        total_bytes=sum(one.size for one in counted),
    )
    archive = _Archive(
        version=_VERSION,
        format=_FORMAT,
        exported_at=now(),
        agent_id=layout.agent or "unknown",
        user_id=layout.user,
        total_memories=len(memories),
        memories=memories,
        tasks=tasks,
        stats=stats,
    )
    return as_json(msgspec.to_builtins(archive))


def import_archive(
    layout: StoreLayout, tree: FileTree, text: str, strategy: str, is_dry: bool
) -> tuple[str, list[str]]:
    """Write an archive's files, and return the report and each entry's failure.

    `overwrite` removes all other Markdown, unless an entry fails.
    """
    if strategy not in ("skip-existing", "overwrite"):
        raise Refusal(f"unknown strategy: {strategy}")
    files, errors = _planned(tree, _parsed(text), layout.config.max_write_bytes)
    is_wipe = strategy == "overwrite" and not (errors or is_dry)
    backup = f"\nBackup: {_back_up(layout, tree)}" if strategy == "overwrite" and not is_dry else ""
    counts: Counter[str] = Counter()
    for path, data in files.items():
        try:
            is_new = is_wipe or not tree.find(path)
            outcome = "imported" if is_new else "overwritten" if strategy == "overwrite" else "skipped"
            if outcome != "skipped" and not is_dry:
                tree.write(path, data, overwrite=strategy == "overwrite")
            counts[outcome] += 1
        except EXPECTED as error:
            errors.append(f"{path}: {cause_of(error)}")
    # Last, so that a failure on the way has removed nothing.
    for item in list(tree.files()) if is_wipe and not errors else ():
        if item.path not in files:
            tree.remove(item.path)
    tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in ("imported", "overwritten", "skipped"))
    listed = "\n\nErrors:" + "".join(f"\n  - {one_line(error)}" for error in errors) if errors else ""
    lead = "[DRY RUN] " if is_dry else ""
    return f"{lead}import complete: {tally}, {len(errors)} errors{backup}{listed}", errors


def _exported(found: page.Page, text: str) -> _Entry:
    """A file as an entry. Front matter that the format cannot carry, such as comments, goes as content."""
    if not found.fields or page.head_of(found.fields).split() != (found.head or "").split():
        return _Entry(found.path, frontmatter={}, content=text)
    fields = {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for key, value in found.fields.items()
    }
    return _Entry(found.path, frontmatter=fields, content=found.rest)


def _parsed(text: str) -> _Archive:
    try:
        archive = msgspec.json.decode(text.removeprefix("\ufeff"), type=_Archive)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"invalid AMA JSON: {error}") from error
    if archive.format != _FORMAT:
        raise Invalid(f"unknown format '{archive.format}'; expected '{_FORMAT}'")
    if archive.version != _VERSION:
        raise Invalid(f"unsupported AMA version '{archive.version}'; only '{_VERSION}' is supported")
    return archive


def _planned(tree: FileTree, archive: _Archive, cap: int) -> tuple[dict[str, bytes], list[str]]:
    files: dict[str, bytes] = {}
    errors = []
    for entry in (*archive.memories, *archive.tasks):
        try:
            if (path := checked(entry.path)) in files:
                raise Invalid("the archive has this path twice")
            if len(data := entry.data()) > cap:
                raise Invalid(f"content {len(data)} bytes exceeds limit {cap} bytes")
            tree.replaceable(path)
            files[path] = data
        except EXPECTED as error:
            errors.append(f"{entry.path}: {cause_of(error)}")
    return files, errors


def _back_up(layout: StoreLayout, tree: FileTree) -> str:
    name = f"{stamp()}-pre-import.ama.json"
    try:
        with layout.meta_folder("backups") as folder:
            write_file(folder, name, [export(layout, tree).encode()], replace=False)
    except EXPECTED as error:
        raise ToolFailure(f"other: nothing was imported, as the backup failed: {cause_of(error)}") from error
    return f"{META}/backups/{name}"
