"""What only a store's owner does to it: forget, restore, check, diagnose and audit."""

import os
from typing import TYPE_CHECKING

from threadkeep.agents import AGENTS, files_of
from threadkeep.api.store import Store
from threadkeep.api.view import LiveView, View
from threadkeep.archive import catalog, gaps
from threadkeep.base.errors import NotFound, ThreadkeepError
from threadkeep.base.model import Forgotten, Results, SessionKey
from threadkeep.formats.scan import Scan
from threadkeep.formats.spec import StoreChoice
from threadkeep.fs.paths import is_within
from threadkeep.search.filters import Filters
from threadkeep.search.request import Query

# Each function imports what it needs, so that a command loads only its own part.
if TYPE_CHECKING:
    from threadkeep.continuity.export.restore import Restored
    from threadkeep.upkeep.doctor.report import Report
    from threadkeep.upkeep.forget.plan import Request
    from threadkeep.upkeep.secrets import Exposure


def forget(store: Store, request: "Request", dry_run: bool) -> Forgotten:
    """Erase here, and on the hub if the store is signed in."""
    replica = store.replica
    if store.is_signed_in:
        from threadkeep.remote.hub import forgetting

        return forgetting.forget(replica, request, dry_run)
    return replica.forgetter.forget(request, dry_run)._replace(warnings=replica.left_on_hubs())


def restore(
    store: Store, name: str, to: str | None = None, replace_damaged: bool = False
) -> "list[Restored]":
    from threadkeep.continuity.export.restore import restore

    view = LiveView(store)
    entry = view.local.resolve(name)
    with store.archive.reading() as db:
        return restore(db, view.settings, entry, to, replace_damaged)


def check(store: Store) -> list[str]:
    """All that is wrong with the store, found by reading the whole of it."""
    from threadkeep.upkeep.doctor.check import check

    return check(store.archive, store.index) + store.checkpoints.problems()


def diagnose(store: Store, deep: bool) -> "Report":
    from threadkeep.api.connecting import setup_context
    from threadkeep.upkeep.doctor.connections import connections
    from threadkeep.upkeep.doctor.report import report

    problems = check(store) if deep else []
    if store.is_forgetting():
        problems.append("A `forget` has not finished erasing. Run `threadkeep sync`.")
    found, kinship = store.syncer.discover(), View(store).families.sessions(None).warnings
    # An empty store may stand in for one that does not exist yet.
    configured = store.settings._replace(store=store.configured_path)
    local = report(store.settings, store.archive, store.index, found, problems, kinship)
    local = local.with_connections(connections(setup_context(configured)))
    if configured.store != local.store:
        local = local._replace(store=configured.store, store_bytes=0)
    return _with_hub(local, store) if store.is_signed_in else local


def acknowledge_gaps(store: Store, path: str | None) -> None:
    """Warn no more of the present gaps, or of those in one file or folder."""
    found, place = diagnose(store, deep=False).gaps, path and os.path.abspath(path)
    chosen = [gap for gap in found if not place or gap.path == path or is_within(gap.path, place)]
    if path and not chosen:
        raise NotFound(f"No gap is in {path}", "`threadkeep doctor` lists them")
    with store.archive.writing() as db:
        gaps.acknowledge(db, chosen)


def secrets(view: View, filters: Filters) -> "Results[Exposure]":
    from threadkeep.upkeep.secrets import audit

    missing = view.local.sessions(Query(filters=filters)).warnings
    with view.store.archive.reading() as db:
        found = audit(db, view.scope, filters)
    return Results(found, [*found.warnings, *missing])


def sessions_in_stores(store: Store, choice: StoreChoice) -> set[SessionKey]:
    """The sessions that a gateway's own flags for its stores choose."""
    settings, chosen = store.settings, set[SessionKey]()
    for name in AGENTS:
        if select := files_of(name).select:
            selection = select(choice, Scan(name, settings.home, settings.env))
            if extra := selection.sources():
                store.syncer.take(extra)
            with store.archive.reading() as db:
                found = (one for _, client, one in catalog.all_summaries(db) if client == name)
                chosen |= {SessionKey(name, one.id) for one in found if selection.has(one)}
    return chosen


def _with_hub(local: "Report", store: Store) -> "Report":
    from threadkeep.remote.hub.link import Link
    from threadkeep.remote.hub.membership import status

    try:
        hub = status(Link.of(store.replica))
    except ThreadkeepError as error:
        return local._replace(healthy=False, problems=[*local.problems, str(error)])
    problems, warnings = local.problems + hub.problems, local.warnings + hub.warnings
    return local._replace(
        healthy=local.healthy and not problems, problems=problems, warnings=warnings, hub=hub
    )
