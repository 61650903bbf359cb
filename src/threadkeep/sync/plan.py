"""Comparing the files on disk with what is stored. No file of an agent's history is opened."""

import os
import time
from typing import NamedTuple

from threadkeep.archive import gaps, sources
from threadkeep.archive.database import Connection
from threadkeep.clients import AGENTS, CLIENTS
from threadkeep.clients.base import Collection, Document
from threadkeep.clients.scan import Scan, Source
from threadkeep.config import Settings
from threadkeep.errors import BadSetting
from threadkeep.fs.paths import expand, matches
from threadkeep.model import Gap

_ROOT_REMEDY = "Name a home folder in `roots`, or an agent's own folder as CLIENT:FOLDER"


class Found(NamedTuple):
    """Everything that discovery saw."""

    sources: list[Source]
    gaps: list[Gap]
    stores: dict[str, list[str]]
    listed: list[str]


class Plan(NamedTuple):
    """`gaps` is None if they are the same as last time."""

    changed: list[Source]
    gone: list[bytes]
    gaps: list[Gap] | None

    @property
    def is_empty(self) -> bool:
        return not self.changed and not self.gone and self.gaps is None

    @property
    def size(self) -> int:
        return sum(source.size for source in self.changed)


def discover(settings: Settings) -> Found:
    for name in set(settings.exclude_clients) - CLIENTS.keys():
        raise BadSetting(f"exclude_clients names no client: {name!r}", f"Use one of: {', '.join(CLIENTS)}")
    clients = [name for name in AGENTS if name not in settings.exclude_clients]
    scans = [_run(Scan(name, settings.home, settings.env)) for name in clients]
    problems = []
    for root in settings.roots:
        client, _, folder = root.partition(":")
        if client in AGENTS:
            path = expand(folder, settings.home)
            extra = [_run(Scan(client, os.path.dirname(path), {}, path))] if client in clients else []
        else:
            client, path = "", expand(root, settings.home)
            extra = [_run(Scan(name, path, {})) for name in clients]
        if extra and not any(scan.sources or scan.gaps for scan in extra):
            cause = "holds no sessions" if os.path.isdir(path) else "is not a folder, or is not mounted"
            problems.append(Gap(client, path, f"is an extra root that {cause}", _ROOT_REMEDY))
        scans += extra
    return _merged(scans, problems, settings.exclude_paths)


def _run(scan: Scan) -> Scan:
    try:
        AGENTS[scan.client].find(scan)
    except (OSError, ValueError, RecursionError) as error:
        # An agent's settings can name anything. The other agents must still be found.
        scan.gap(
            scan.home, f"could not be searched for {scan.client} ({error})", "Check that agent's settings"
        )
    return scan


def _merged(scans: list[Scan], problems: list[Gap], excluded: tuple[str, ...]) -> Found:
    by_path: dict[str, Source] = {}
    stores: dict[str, list[str]] = {}
    for scan in scans:
        by_path = {source.path: source for source in scan.sources} | by_path
        problems += scan.gaps
        stores[scan.client] = list(dict.fromkeys((*stores.get(scan.client, ()), *scan.stores)))
    found = list(by_path.values())
    if excluded:
        found = [source for source in found if not matches(source.path, excluded)]
    problems = sorted({gap for gap in problems if not matches(gap.path, excluded)})
    return Found(found, problems, stores, [folder for scan in scans for folder in scan.listed])


def make_plan(db: Connection, found: Found, settings: Settings, retry: bool) -> Plan:
    """With `retry`, files that failed are tried again at once."""
    known = sources.signatures(db, 1 << 62 if retry else int(time.time()))
    changed = [
        source for source in found.sources if known.pop(os.fsencode(source.path), None) != source.signature
    ]
    # Another process may see other folders, through its environment, so unseen is not yet gone.
    gone = [
        path
        for path in known
        if not os.path.lexists(path) or matches(os.fsdecode(path), settings.exclude_paths)
    ]
    guarded = bool(settings.exclude_projects or settings.exclude_paths)
    changed.sort(key=lambda source: (_turn(source, guarded), -source.modified_ns))
    return Plan(changed, gone, None if found.gaps == gaps.skipped(db) else found.gaps)


def _turn(source: Source, guarded: bool) -> int:
    """Indexes go first, as they seal conversations, unless a transcript may yet exclude their sessions."""
    if isinstance(source.format, Collection) and not source.format.holds_transcripts:
        return 2 if guarded else 0
    return 2 if isinstance(source.format, Document) else 1
