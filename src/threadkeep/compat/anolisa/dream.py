"""A profile of the user, counted from the logs, facts and observations. No model is used."""

from collections import Counter
from collections.abc import Iterator

import tomlkit

from threadkeep.base.model import Json
from threadkeep.compat.anolisa.audit import WRITES, Logged, logged_sessions, session_log
from threadkeep.compat.anolisa.layout import StoreLayout
from threadkeep.compat.anolisa.page import read_pages
from threadkeep.compat.anolisa.rules import topic_of
from threadkeep.compat.anolisa.safety import LabelingRedactor
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import instant, now
from threadkeep.fs.durable import write_file
from threadkeep.tuples import NamedTuple

_CATEGORIES = {
    "preferences": ("lesson", "change"),
    "constraints": ("promoted", "summary"),
    "context": ("interest", "working-context"),
}
_HINTS = {
    "preferences": ("preference", "style", "convention"),
    "constraints": ("decision", "architecture", "constraint"),
}
_MOST_ITEMS = 20


class _Evidence(NamedTuple):
    section: str
    description: str
    time: str
    weight: int = 1


def dream(layout: StoreLayout, tree: FileTree, redactor: LabelingRedactor) -> Json:
    logs = [session_log(tree, session) for session in logged_sessions(tree)]
    calls = [call for log in logs for call in log]
    sections: dict[str, dict[str, Json]] = {name: {} for name in _CATEGORIES}
    for found in sorted((*_habits(calls), *_writings(tree, redactor)), key=lambda one: instant(one.time)):
        item = sections[found.section].pop(found.description, {"description": found.description})
        item |= {"evidence_count": item.get("evidence_count", 0) + found.weight, "last_seen": found.time}
        sections[found.section][found.description] = item
    profile: Json = {
        "synthesized_at": now(),
        "sessions_analyzed": len(logs),
        "tool_calls_analyzed": len(calls),
    }
    for name, items in sections.items():
        newest_first = reversed(items.values())
        profile[name] = sorted(newest_first, key=lambda item: -item["evidence_count"])[:_MOST_ITEMS]
    with layout.meta_folder() as meta:
        write_file(meta, "user-profile.toml", [tomlkit.dumps(profile).encode()])
    return profile


def _habits(calls: list[Logged]) -> Iterator[_Evidence]:
    calls = sorted(calls, key=lambda call: instant(call.ts))
    written = [call.path if call.ok and call.tool in WRITES else None for call in calls]
    for section, wording, fewest, subjects in (
        ("preferences", "frequently uses {subject} ({count} times)", 5, [call.tool for call in calls]),
        ("context", "interested in: {subject}", 2, list(map(topic_of, calls))),
        ("context", "actively working on: {subject}", 3, written),
    ):
        last_seen = {subject: call.ts for subject, call in zip(subjects, calls, strict=True)}
        for subject, count in Counter(subjects).items():
            if subject and count >= fewest:
                yield _Evidence(
                    section,
                    wording.format(subject=subject, count=count),
                    time=last_seen[subject],
                    weight=count,
                )


def _writings(tree: FileTree, redactor: LabelingRedactor) -> Iterator[_Evidence]:
    for fact in read_pages(tree, "facts"):
        for section, categories in _CATEGORIES.items():
            if fact.category in categories and not fact.is_superseded:
                yield _Evidence(section, redactor.shown(fact.body)[:100], time=fact.value("created_at"))
    for note in read_pages(tree, "notes/observed"):
        hint = note.value("hint").lower()
        hinted = next((name for name, words in _HINTS.items() if any(word in hint for word in words)), None)
        excerpt = redactor.shown(note.body)[: 100 if hinted else 80]
        yield _Evidence(hinted or "context", excerpt, time=note.value("created_at"))
