"""`forget --list` and `--lift`: for this machine's tombstones, and the hub's if it is signed in."""

from threadkeep.archive.tombstones import table
from threadkeep.archive.tombstones.model import Tombstones
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Results
from threadkeep.fs.paths import expand
from threadkeep.remote.projects import key_of_typed
from threadkeep.remote.replica import Replica
from threadkeep.upkeep.forget.lifting import ListedTombstone, lifting, listing

_HUB_SECONDS = 10


def list_tombstones(replica: Replica) -> Results[ListedTombstone]:
    tombstones, warnings = _all(replica)
    return Results(listing(tombstones), warnings)


def lift(replica: Replica, name: str, dry_run: bool) -> Results[ListedTombstone]:
    """Lift one act of forgetting, and take back what the agents still have."""
    tombstones, warnings = _all(replica)
    project_names = [expand(name, replica.settings.home), key_of_typed(name, replica.settings)]
    lifted, versions = lifting(tombstones, name, project_names)
    if not dry_run:
        replica.forgetter.adopt(versions)
        warnings = _tell_hub(replica) if replica.is_signed_in else []
    return Results([lifted], warnings)


def _all(replica: Replica) -> tuple[Tombstones, list[str]]:
    with replica.archive.reading() as db:
        ours = table.load(db)
    if not replica.is_signed_in:
        return ours, []
    from threadkeep.remote.hub import tombstones
    from threadkeep.remote.hub.link import Link

    try:
        news = ours.news(tombstones.ask(Link.of(replica).waiting(_HUB_SECONDS)))
    except ThreadkeepError as error:
        return ours, [f"These are only this machine's. {error}"]
    return Tombstones([*ours.items, *news.items], {**ours.versions, **news.versions}), []


def _tell_hub(replica: Replica) -> list[str]:
    from threadkeep.remote.hub import tombstones
    from threadkeep.remote.hub.link import Link

    try:
        tombstones.tell(Link.of(replica).waiting(_HUB_SECONDS))
    except ThreadkeepError as error:
        return [f"It is lifted on the hub by the next search, sync or push that can. {error}"]
    return []
