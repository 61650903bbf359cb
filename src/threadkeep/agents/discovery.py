"""Finding the files of every agent, in the home and in the extra roots."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence

from threadkeep.agents import AGENTS, CLIENTS, agents_in_sight, files_of
from threadkeep.base.errors import BadSetting
from threadkeep.base.model import Gap
from threadkeep.base.rules import matches
from threadkeep.base.settings import Settings
from threadkeep.formats.scan import NOTHING_KNOWN, Focus, Known, Scan, Source
from threadkeep.fs.paths import expand, is_within
from threadkeep.fs.places import windows_home
from threadkeep.tuples import NamedTuple

_ROOT_REMEDY = "Name a home folder in `roots`, or an agent's own folder as CLIENT:FOLDER"


class Found(NamedTuple):
    """Everything that discovery saw. Files that are as it was told they were are only named."""

    sources: list[Source]
    gaps: list[Gap]
    stores: dict[str, list[str]]
    listed: list[str]
    unchanged: dict[int, str]  # Paths by their stamps.


def find_files(
    settings: Settings,
    agents: Sequence[str],
    known: Known = NOTHING_KNOWN,
    focus: Focus | None = None,
    also: Sequence[Scan] = (),
    projects: Callable[[], Sequence[str]] = tuple,
) -> Found:
    """Find the files of these agents. `also` has finished scans to report with them."""
    scans, roots = scans_for(settings, agents)
    for scan in scans:
        scan.known, scan.focus, scan.projects = known, focus, projects
    scans = [*map(_run, scans), *also]
    followed = [target for scan in scans for target in scan.followed]
    # One agent's absence from a root says nothing about the others.
    problems = list(_empty_roots(roots, followed)) if len(agents) == len(AGENTS) else []
    return _merged(scans, problems, settings.exclude_paths)


def scans_for(settings: Settings, agents: Sequence[str]) -> tuple[list[Scan], dict[str, list[Scan]]]:
    """Every scan to run, and those of each extra root."""
    for name in set(settings.exclude_clients) - CLIENTS.keys():
        raise BadSetting(f"exclude_clients names no client: {name!r}", f"Use one of: {', '.join(CLIENTS)}")
    clients = [name for name in agents if name not in settings.exclude_clients]
    scans = []
    for home, env in homes(settings) if clients else ():
        in_sight = agents_in_sight(home, env)
        scans += [Scan(name, home, env) for name in clients if name in in_sight]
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


def homes(settings: Settings) -> Iterator[tuple[str, Mapping[str, str]]]:
    """The user's home with its variables, and within WSL their Windows profile too."""
    yield settings.home, settings.env
    if (profile := windows_home(settings.env)) and profile != settings.home:
        yield profile, {}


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
        files_of(scan.client).find(scan)
    except (OSError, ValueError, RecursionError) as error:
        # An agent's settings can name anything. The other agents must still be found.
        scan.gap(
            scan.home, f"could not be searched for {scan.client} ({error})", "Check that agent's settings"
        )
    return scan


def _merged(scans: list[Scan], problems: list[Gap], excluded: tuple[str, ...]) -> Found:
    by_path: dict[str, Source] = {}
    stores: dict[str, list[str]] = {}
    unchanged: dict[int, str] = {}
    for scan in scans:
        unchanged |= scan.unchanged
        by_path = {source.path: source for source in scan.sources} | by_path
        problems += scan.gaps
        if scan.stores:
            stores[scan.client] = list(dict.fromkeys((*stores.get(scan.client, ()), *scan.stores)))
    found = list(by_path.values())
    if excluded:
        found = [source for source in found if not matches(source.path, excluded)]
        unchanged = {stamp: path for stamp, path in unchanged.items() if not matches(path, excluded)}
    problems = sorted({gap for gap in problems if not matches(gap.path, excluded)})
    return Found(found, problems, stores, [folder for scan in scans for folder in scan.listed], unchanged)
