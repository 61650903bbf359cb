"""Whether the bundle conforms to the Open Knowledge Format, and whether its links hold."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.settings import Settings
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.folders import TreeItem
from threadkeep.notes import front_matter
from threadkeep.notes.bundle import contents, load, load_note
from threadkeep.notes.links import links_of
from threadkeep.notes.listing import DEEPEST, RESERVED, is_concept, is_visible
from threadkeep.notes.note import Note, moment

_STATUSES = ("draft", "stable", "deprecated")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class Issue(NamedTuple):
    """A finding. An error breaks conformance, a warning needs a look, and advice may be ignored."""

    path: str
    severity: Literal["error", "warning", "advice"]
    message: str


class Edge(NamedTuple):
    source: str
    target: str


class Review(NamedTuple):
    """What a check found. `links` join two notes, and an orphan is a note that none links to."""

    conformant: bool
    notes: int
    issues: list[Issue]
    links: list[Edge]
    broken_links: list[Edge]
    orphans: list[str]


def review(settings: Settings) -> Review:
    issues: list[Issue] = []
    items = _contents(settings, issues)
    present = {"/", *(item.path for item in items)}
    files = sorted(item.path for item in items if item.is_file)
    concepts = {path for path in files if is_concept(os.path.basename(path))}
    links, broken = [], []
    for path in files:
        try:
            if os.path.basename(path) in RESERVED:
                text = front_matter.clean_text(load(settings, path).data)
                issues += (Issue(path, "error", fault) for fault in _reserved_faults(path, text))
            elif path in concepts:
                note = load_note(settings, path)
                issues += _issues(note)
                for link in links_of(note):
                    if link.path in concepts:
                        links.append(Edge(path, link.path))
                    elif link.path not in present:
                        broken.append(Edge(path, link.target))
                        issues.append(Issue(path, "warning", f"Its link to {link.target} is broken"))
        except ThreadkeepError as error:
            issues.append(Issue(path, "error", str(error).rstrip(".")))
    conformant = not any(issue.severity == "error" for issue in issues)
    orphans = sorted(concepts - {link.target for link in links})
    return Review(
        conformant=conformant,
        notes=len(concepts),
        issues=issues,
        links=links,
        broken_links=broken,
        orphans=orphans,
    )


def _contents(settings: Settings, issues: list[Issue]) -> list[TreeItem]:
    """What the bundle holds. Whatever a search would pass over in silence is added to `issues`."""

    def admits(path: str) -> bool:
        name = os.path.basename(path)
        if not (is_visible(name) or name.startswith(".")):
            issues.append(Issue(well_formed(path), "warning", "It is left out, as its name is not UTF-8"))
        return is_visible(name)

    def unlisted(path: str, error: OSError) -> None:
        issues.append(Issue(os.path.join(path, ""), "error", f"It cannot be listed: {error.strerror}"))

    items = list(contents(settings, admits, unlisted))
    for item in items:
        if not (item.is_file or (item.is_folder and item.path.count("/") <= DEEPEST)):
            reason = "is nested too deep" if item.is_folder else "is a symlink or a special file"
            issues.append(Issue(item.path, "warning", f"It is left out, as it {reason}"))
    return items


def _issues(note: Note) -> Iterator[Issue]:
    if note.fault:
        yield Issue(note.path, "error", note.fault)
        return
    if not note.type:
        yield Issue(note.path, "error", "Its front matter has no type")
    yield from (Issue(note.path, "warning", doubt) for doubt in _doubts(note))
    for name in ("title", "description"):
        if not note.fields.get(name):
            yield Issue(note.path, "advice", f"It has no {name}")


def _doubts(note: Note) -> Iterator[str]:
    fields = note.fields
    generated = fields.get("generated")
    if generated is not None and not (isinstance(generated, dict) and generated.get("by")):
        yield "Its `generated` does not say `by` whom"
    times = {name: fields.get(name) for name in ("timestamp", "stale_after")}
    times["generated.at"] = generated.get("at") if isinstance(generated, dict) else None
    for name, value in times.items():
        if value is not None and moment(value) is None:
            yield f"Its `{name}` is not an ISO 8601 time"
    if note.is_stale and not note.is_deprecated:
        yield f"It has been stale since {fields['stale_after']}"
    if (fields.get("status") or "stable") not in _STATUSES:
        yield f"Its `status` is not one of: {', '.join(_STATUSES)}"
    if note.type == "Attested Computation" and not fields.get("runtime"):
        yield "An Attested Computation needs a `runtime`"


def _reserved_faults(path: str, text: str) -> Iterator[str]:
    head, body = front_matter.split(text)
    if path.endswith("/log.md"):
        days = [heading.strip() for heading in re.findall(r"^## (.*)", body, re.M)]
        if not all(map(_DAY.fullmatch, days)):
            yield "A log's second-level headings must be dates, as YYYY-MM-DD"
        elif days != sorted(days, reverse=True):
            yield "A log's newest day must come first"
    elif head is not None:
        with suppress(front_matter.BadFrontMatter):
            if path == "/index.md" and front_matter.parse(head).keys() <= {"okf_version"}:
                return
        yield "An index takes no front matter, but for okf_version in the root one"
