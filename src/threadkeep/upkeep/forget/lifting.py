"""Listing tombstones as the user made them, and lifting one."""

from collections import Counter
from datetime import datetime

from threadkeep.archive.tombstones.model import RETENTION, Tombstone, Tombstones, name_digest
from threadkeep.archive.tombstones.texts import Spelling, Text
from threadkeep.base.errors import AmbiguousName, NotFound
from threadkeep.base.model import count_text, to_datetime
from threadkeep.tuples import NamedTuple

_SHORTEST_PREFIX = 4


class ListedTombstone(NamedTuple):
    """One act of forgetting. It holds no forgotten text or name. One that only a hub has, has no `time`."""

    name: str
    kind: str
    time: datetime | None
    description: str


def listing(tombstones: Tombstones) -> list[ListedTombstone]:
    """The oldest first."""
    return [_listed(group) for group in _groups(tombstones)]


def lifting(tombstones: Tombstones, name: str, also_called: list[str]) -> tuple[ListedTombstone, Tombstones]:
    """The act that `name` means, and what lifts it. `also_called` are a project's names, if it is one."""
    groups, wanted = _groups(tombstones), name.strip()
    digests = {name_digest(one) for one in (wanted.removeprefix("note:"), *also_called)}
    exact = [group for group in groups if any(_is_named(item, wanted, digests) for item in group[:1])]
    # A session that went with a project or a period can come back by itself.
    singles = [[item] for group in groups for item in group[1:] if item.kind in ("session", "project")]
    exact = exact or [group for group in singles if _is_named(group[0], wanted, digests)]
    exact = [_with_its_project(group, groups) for group in exact]
    found = exact or [group for group in (*groups, *singles) if _is_begun_by(group[0], wanted)]
    if not found:
        raise NotFound("No tombstone has that name", "See `threadkeep forget --list`")
    if len({group[0].identity for group in found}) > 1:
        names = ", ".join(_name(group[0]) for group in found[:10])
        raise AmbiguousName(f"That name is ambiguous: {names}", "Use one of those")
    identities = {item.identity for item in found[0]}
    versions = {identity: tombstones.versions.get(identity, 0) + 1 for identity in identities}
    return _listed(found[0]), Tombstones((), versions)


def _groups(tombstones: Tombstones) -> list[list[Tombstone]]:
    """Each starts with the tombstone that took the rest along."""
    items = [item for item in tombstones.items if RETENTION not in (item.identity, item.cause)]
    causes = {item.identity: item.cause for item in reversed(items) if item.cause != item.identity}
    present = {item.identity for item in items}

    def first_cause(identity: str) -> str:
        seen = {identity}
        while (cause := causes.get(identity)) in present and cause and cause not in seen:
            seen.add(identity := cause)
        return identity

    groups: dict[str, list[Tombstone]] = {}
    for item in items:
        groups.setdefault(first_cause(item.identity), []).append(item)
    return [
        sorted(group, key=lambda item: (item.identity != head, item.kind in ("faded", "echo")))
        for head, group in groups.items()
    ]


def _with_its_project(group: list[Tombstone], groups: list[list[Tombstone]]) -> list[Tombstone]:
    """A project has a tombstone for each of its names, and any of them means it."""
    return next(whole for whole in groups if group[0] in whole) if group[0].kind == "project" else group


def _name(item: Tombstone) -> str:
    kind, _, rest = item.identity.partition(":")
    return rest if kind == "session" else f"{kind}-{name_digest(item.identity)[:8]}"


def _is_named(item: Tombstone, name: str, digests: set[str]) -> bool:
    if name == _name(item):
        return True
    if item.kind in ("words", "text"):
        return (Text(*item.value) if item.kind == "words" else Spelling(*item.value)).is_for(name)
    return item.value[1] == name if item.kind == "session" else item.value[0] in digests


def _is_begun_by(item: Tombstone, prefix: str) -> bool:
    names = (_name(item), _name(item).partition(":")[2])
    return len(prefix) >= _SHORTEST_PREFIX and any(name.startswith(prefix) for name in names)


def _listed(group: list[Tombstone]) -> ListedTombstone:
    head, kind = group[0], group[0].identity.partition(":")[0]
    description = f"a {kind}"
    if kind == "text":
        length = head.value[2] if head.kind == "words" else min(item.value[1] for item in group)
        description += f" of about {count_text(length, 'character')}"
    elif kind == "period":
        since, until = (int(time) for time in head.identity.split(":")[1:])
        description += f"{f' from {_local(since)}' if since else ''} until {_local(until)}"
    along = Counter("session" if item.kind == "cut" else item.kind for item in group[1:])
    if counts := [count_text(along[noun], noun) for noun in ("session", "note") if along[noun]]:
        description += f", with {' and '.join(counts)}"
    return ListedTombstone(_name(head), kind, to_datetime(head.time) if head.time else None, description)


def _local(time: int) -> str:
    return f"{to_datetime(time).astimezone():%Y-%m-%d %H:%M}"
