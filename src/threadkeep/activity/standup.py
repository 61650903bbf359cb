"""A recap as a person would tell it at a stand-up."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from datetime import date
from itertools import groupby

from threadkeep.activity.results import SessionDay, WorkDone
from threadkeep.base.model import whence
from threadkeep.tuples import NamedTuple

_OUTCOMES, _COMMITS, _FILES, _OPEN = 2, 6, 3, 4
_BARE_LENGTH = 20  # As of "Done." and "All tests pass."


class Topic(NamedTuple):
    """A goal, and under it points such as ("Commit", "1f0c6a2 Round once")."""

    goal: str
    ref: str
    points: list[tuple[str, str]]


def by_project(recap: list[SessionDay], in_full: bool) -> dict[str, dict[date, list[Topic]]]:
    """A session's day is one topic, or `in_full`, each of its requests is."""
    projects = {one.project for one in recap}
    return {
        _project_name(project, projects): {
            day: [topic for session in sessions for topic in _topics(session, in_full)]
            for day, sessions in groupby(in_project, lambda one: one.day)
        }
        for project, in_project in groupby(recap, lambda one: one.project)
    }


def recap_markdown(recap: list[SessionDay], in_full: bool) -> Iterator[str]:
    """Its lines."""
    for project, days in by_project(recap, in_full).items():
        yield from (f"## {project}", "")
        for day, topics in days.items():
            yield f"### {day:%A %Y-%m-%d}"
            for topic in topics:
                yield f"- {topic.goal}"
                yield from (f"  - {label}: {text}" for label, text in topic.points)
            yield ""


def _project_name(project: str | None, projects: Iterable[str | None]) -> str:
    """Its folder's name, unless another project has that too."""
    if not project:
        return "No project"
    name, names = posixpath.basename(project), [posixpath.basename(one or "") for one in projects]
    return name if name and names.count(name) == 1 else project


def _topics(session: SessionDay, in_full: bool) -> list[Topic]:
    runs = [[done] for done in session.work] if in_full else [session.work]
    source = f" ({whence(session.author, session.machine)})" if session.author else ""
    topics = [
        Topic(
            run[0].goal + " (continued)" * run[0].is_continued + source,
            run[0].ref,
            list(_points(run, in_full)),
        )
        for run in runs
    ]
    topics[-1].points.extend(_listed("Open", session.open_work, None if in_full else _OPEN))
    return topics


def _points(run: list[WorkDone], in_full: bool) -> Iterator[tuple[str, str]]:
    """The outcomes of the requests that changed the most, or if none changed anything, of the first."""
    told = [done for done in run if done.outcome and done.is_finished]
    told = [done for done in told if len(str(done.outcome)) > _BARE_LENGTH] or told[:1]
    changing = sorted(
        (done for done in told if done.files_changed), key=lambda done: -len(done.files_changed)
    )
    yield from (("Outcome", str(done.outcome)) for done in told if done in (changing[:_OUTCOMES] or told[:1]))
    if not run[-1].is_finished and run[-1].outcome and (in_full or not (told or run[-1].commits)):
        yield "Still at work", run[-1].outcome
    # An amend or a rebase makes the same commit again.
    commits = {re.sub(r"^[0-9a-f]{7,} ", "", commit): commit for done in run for commit in done.commits}
    own = [commit for subject, commit in commits.items() if in_full or not subject.startswith("Merge ")]
    yield from _listed("Commit", own, None if in_full else _COMMITS)
    names = list(dict.fromkeys(posixpath.basename(path) for done in run for path in done.files_changed))
    if names and not own:
        yield (
            "Changed",
            ", ".join(names[:_FILES]) + f" and {len(names) - _FILES} more" * (len(names) > _FILES),
        )


def _listed(label: str, texts: list[str], most: int | None) -> Iterator[tuple[str, str]]:
    shown = texts if most is None or len(texts) <= most + 1 else texts[:most]
    yield from ((label, text) for text in shown)
    if rest := len(texts) - len(shown):
        yield label, f"and {rest} more"
