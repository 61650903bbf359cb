"""Comparing the files on disk with what is stored. No file of an agent's history is opened."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from threadkeep.archive import gaps, shelves, sources
from threadkeep.archive.database import Connection
from threadkeep.checkpoints import source as checkpoints
from threadkeep.clients import AGENTS, CLIENTS, agents_in_sight
from threadkeep.clients.base import Collection, Document
from threadkeep.clients.own import OWN_CLIENT
from threadkeep.clients.scan import Focus, Scan, Source
from threadkeep.config import Settings
from threadkeep.errors import BadSetting
from threadkeep.family.ledger import Ledger
from threadkeep.fs.paths import expand, is_within, matches
from threadkeep.model import Gap
from threadkeep.notes import listing

_DAY_NS = 86_400 * 10**9
_INDEXES, _TRANSCRIPTS, _SIDE_FILES, _OWN = range(4)  # The order of reading.
_ROOT_REMEDY = "Name a home folder in `roots`, or an agent's own folder as CLIENT:FOLDER"


class Found(NamedTuple):
    """Everything that discovery saw. Files that are as it was told they were are only named."""

    sources: list[Source]
    gaps: list[Gap]
    stores: dict[str, list[str]]
    listed: list[str]
    unchanged: list[str]


class Plan(NamedTuple):
    """`gaps` is None if they are the same as last time."""

    changed: list[Source]
    gone: list[str]
    gaps: list[Gap] | None
    notes: Sequence[str] = ()
    is_asked_for: bool = False  # Named by the user, rather than found.

    @property
    def is_empty(self) -> bool:
        return not (self.changed or self.gone or self.notes) and self.gaps is None

    @property
    def size(self) -> int:
        return sum(source.size for source in self.changed)

    @property
    def newest_day_size(self) -> int:
        """Of transcripts. Side files are read after all of them, however new they are."""
        transcripts = [source for source in self.changed if _turn(source, False) == _TRANSCRIPTS]
        since = max((source.modified_ns for source in transcripts), default=0) - _DAY_NS
        return sum(source.size for source in transcripts if source.modified_ns > since)


def discover(
    settings: Settings, agents: Sequence[str], known: Mapping[str, str] = {}, focus: Focus | None = None
) -> Found:
    """Find the files of these agents, and threadkeep's own ledger and checkpoints."""
    scans, roots = _scans(settings, agents)
    for scan in scans:
        scan.known, scan.focus = known, focus
    own = Scan(OWN_CLIENT, "", {})
    Ledger(settings.store).find(own)
    checkpoints.find(own, settings.store)
    scans = [*map(_run, scans), own]
    followed = [target for scan in scans for target in scan.followed]
    # One agent's absence from a root says nothing about the others.
    problems = list(_empty_roots(roots, followed)) if len(agents) == len(AGENTS) else []
    return _merged(scans, problems, settings.exclude_paths)


def prime_folders(settings: Settings) -> list[str]:
    """Prime Agent's sessions folders, the user's own first."""
    from threadkeep.clients.prime_agent import PrimeAgent, find_folders

    found = (folder for scan in _scans(settings, [PrimeAgent.name])[0] for folder in find_folders(scan)[1])
    return [folder for folder in dict.fromkeys(map(os.path.realpath, found)) if os.path.isdir(folder)]


def _scans(settings: Settings, agents: Sequence[str]) -> tuple[list[Scan], dict[str, list[Scan]]]:
    """Every scan to run, and those of each extra root."""
    for name in set(settings.exclude_clients) - CLIENTS.keys():
        raise BadSetting(f"exclude_clients names no client: {name!r}", f"Use one of: {', '.join(CLIENTS)}")
    clients = [name for name in agents if name not in settings.exclude_clients]
    in_sight = agents_in_sight(settings.home, settings.env) if clients else []
    scans = [Scan(name, settings.home, settings.env) for name in clients if name in in_sight]
    roots = {}
    for client, path in extra_roots(settings):
        if client:
            roots[path] = [Scan(client, os.path.dirname(path), {}, path)] if client in clients else []
        else:
            roots[path] = [Scan(name, path, {}) for name in clients]
    scans += [scan for extra in roots.values() for scan in extra]
    for scan in scans:
        scan.roots = list(roots)
    return scans, roots


def extra_roots(settings: Settings) -> Iterator[tuple[str | None, str]]:
    """The folder of each of the `roots`, after the client that it is limited to."""
    for root in settings.roots:
        client, _, folder = root.partition(":")
        yield (
            (client, expand(folder, settings.home))
            if client in AGENTS
            else (None, expand(root, settings.home))
        )


def _empty_roots(roots: dict[str, list[Scan]], followed: list[str]) -> Iterator[Gap]:
    """`followed` has the folders that were reached through links."""
    for path, scans in roots.items():
        is_linked = any(is_within(target, os.path.realpath(path)) for target in followed)
        if scans and not is_linked and not any(scan.sources or scan.unchanged or scan.gaps for scan in scans):
            cause = "holds no sessions" if os.path.isdir(path) else "is not a folder, or is not mounted"
            yield Gap("", path, f"is an extra root that {cause}", _ROOT_REMEDY)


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
        if scan.stores:
            stores[scan.client] = list(dict.fromkeys((*stores.get(scan.client, ()), *scan.stores)))
    found, unchanged = list(by_path.values()), [path for scan in scans for path in scan.unchanged]
    if excluded:
        found = [source for source in found if not matches(source.path, excluded)]
        unchanged = [path for path in unchanged if not matches(path, excluded)]
    problems = sorted({gap for gap in problems if not matches(gap.path, excluded)})
    return Found(found, problems, stores, [folder for scan in scans for folder in scan.listed], unchanged)


def known_files(db: Connection, retry: bool) -> dict[str, str]:
    """With `retry`, files that failed count as changed at once."""
    return sources.signatures(db, 1 << 62 if retry else int(time.time()))


def make_plan(db: Connection, found: Found, known: Mapping[str, str], settings: Settings) -> Plan:
    changed = [source for source in found.sources if known.get(source.path) != source.signature]
    unseen = set(known).difference(found.unchanged, (source.path for source in found.sources))
    # Another process may see other folders, through its environment, so unseen is not yet gone.
    gone = [path for path in unseen if not os.path.lexists(path) or matches(path, settings.exclude_paths)]
    guarded = bool(settings.exclude_projects or settings.exclude_paths)
    changed.sort(key=lambda source: (_turn(source, guarded), -source.modified_ns))
    notes = listing.survey(settings.notes_dir)
    skipped = found.gaps + notes.gaps
    return Plan(changed, gone, None if skipped == gaps.skipped(db) else skipped, _changed_notes(db, notes))


def _changed_notes(db: Connection, notes: listing.Listing) -> list[str]:
    """A note that cannot be looked at is not known to have changed."""
    if notes.signatures == (indexed := shelves.signatures(db)):
        return []
    differing = {path for path, _ in notes.signatures.items() ^ indexed.items()}
    return sorted(path for path in differing if path in notes.signatures or not notes.hides(path))


def _turn(source: Source, guarded: bool) -> int:
    """Indexes go first, as they seal conversations, unless a transcript may yet exclude their sessions."""
    if source.client == OWN_CLIENT:
        return _OWN  # Checkpoints repeat transcripts, which are the better copy.
    if isinstance(source.format, Collection) and not source.format.holds_transcripts:
        return _SIDE_FILES if guarded else _INDEXES
    return _SIDE_FILES if isinstance(source.format, Document) else _TRANSCRIPTS
