"""Adding what a reader yields to its session's summary."""

from collections.abc import Mapping

from threadkeep.base.masking import Masker
from threadkeep.base.model import Json
from threadkeep.formats.items import (
    Began,
    Continues,
    Details,
    Folder,
    Item,
    Keys,
    Links,
    Parent,
    Recorded,
    Title,
)
from threadkeep.formats.summary import Lineage, Summary
from threadkeep.fs.encoding import well_formed


def updated(summary: Summary, item: Item) -> Summary:
    """The summary after one more item. A value that is missing, or of the wrong type, changes nothing."""
    lineage = summary.lineage
    match item:
        case Folder(str(path), is_visit=True) if path and path not in lineage.visited:
            return summary._replace(lineage=lineage._replace(visited=[*lineage.visited, path]))
        case Folder(str(path), is_visit=False) if path:
            lineage = (
                lineage if path in lineage.folders else lineage._replace(folders=[*lineage.folders, path])
            )
            return summary._replace(lineage=lineage, tally=summary.tally._replace(folder=path))
        case Title(str(text), rank, time) if text.strip() and (rank, time) >= summary.title[1:]:
            return summary._replace(title=item)
        case Began(time, is_creation, lists):
            tally = summary.tally.spanning(time)._replace(listed=lists or summary.tally.listed)
            return summary._replace(
                tally=tally, lineage=lineage._replace(created=time) if is_creation else lineage
            )
        case Details():
            details = summary.details._replace(
                **{name: value for name, value in item._asdict().items() if _is_detail(name, value)}
            )
            return summary._replace(details=details._replace(machine=None) if details.path else details)
        case Parent():
            return summary._replace(lineage=_with_parent(lineage, item))
        case Continues(session) if not lineage.continues:
            return summary._replace(lineage=lineage._replace(continues=session))
        case Links():
            return summary._replace(links=Links(*map(_joined, summary.links, item)))
        case Keys(updates):
            return summary._replace(keys=updates)
        case Recorded(parent, is_deleted):
            return summary._replace(lineage=lineage._replace(recorded_parent=parent, is_deleted=is_deleted))
    return summary


def masked(summary: Summary, masker: Masker) -> Summary:
    """The summary with no secret in anything that is shown of it."""
    title, details, links = summary.title, summary.details, summary.links
    return summary._replace(
        title=title._replace(text=title.text and masker.mask(well_formed(title.text))),
        tally=summary.tally._replace(branch=masker.mask_json(summary.tally.branch)),
        details=details._replace(acp=masker.mask_json(details.acp)),
        links=links._replace(
            child_names=_masked_titles(links.child_names, masker),
            leaf_titles=_masked_titles(links.leaf_titles, masker),
        ),
    )


def _is_detail(name: str, value: Json) -> bool:
    return bool(value) and isinstance(value, dict if name == "acp" else str)


def _with_parent(lineage: Lineage, parent: Parent) -> Lineage:
    parents = lineage.parents
    if parent.name and isinstance(parent.name, str):
        parents = list(
            dict.fromkeys([parent.name, *parents] if parent.is_surest else [*parents, parent.name])
        )
    return lineage._replace(relation=parent.relation or lineage.relation, parents=parents)


def _joined(known: Json, new: Json) -> Json:
    if not new:
        return known
    return {**known, **new} if isinstance(new, Mapping) else list(dict.fromkeys([*known, *new]))


def _masked_titles(titles: Mapping[str, str], masker: Masker) -> dict[str, str]:
    return {name: masker.mask(well_formed(title)) for name, title in titles.items()}
