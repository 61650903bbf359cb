"""Naming the likely writer of a line whose edit is not recorded.

Nearness in time proves nothing: a person may add a line to an agent's work, and a bot may commit next. So
each rule here starts from a sign that an agent did work of which the history has no text.
"""

import os
import re
from collections.abc import Iterator

from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.messages import anchor_digest
from threadkeep.work import excerpts
from threadkeep.work.changes import LineChange
from threadkeep.work.commits import Committing
from threadkeep.work.files import WorkTree
from threadkeep.work.git import GitCommit
from threadkeep.work.history import History, RecordedCall

_SAME_SITTING = 8 * 3_600_000


def inferred_writer(
    history: History,
    tree: WorkTree,
    commit: GitCommit,
    line: str,
    path: str,
    changes: list[LineChange],
    made: list[Committing],
) -> tuple[RecordedCall, str] | None:
    """The call to credit, and why. `changes` are the file's, and `made` the calls that made the commit."""
    recent = [
        one for one in reversed(changes) if 0 <= commit.authored + 1000 - one.call.row.time <= _SAME_SITTING
    ]
    found = (
        *_substitutions(history, line, recent),
        *_lost_subagents(history, commit, os.path.basename(path), made),
        *(() if made else _cut_short(history, tree, commit, recent)),
    )
    return found[0] if found else None


def _substitutions(
    history: History, line: str, recent: list[LineChange]
) -> Iterator[tuple[RecordedCall, str]]:
    """Commands such as `sed -i` on the file, whose replacement is in the line."""
    for change in (change for change in recent if change.is_opaque):
        scripts = re.findall(
            r"\bs([/|#])(?:\\.|(?!\1).)+\1((?:\\.|(?!\1).)+)\1", history.command(change.call)
        )
        replacements = (excerpts.names_in([replacement]) for _, replacement in scripts)
        if any(
            names and excerpts.overlap(line, names) >= sum(names.values()) - 0.01 for names in replacements
        ):
            yield change.call, "a command replaced text in the file with words that are in this line"


def _lost_subagents(
    history: History, commit: GitCommit, name: str, made: list[Committing]
) -> Iterator[tuple[RecordedCall, str]]:
    """Calls that sent a sub-agent to the file, whose transcript is missing, before the session committed."""
    for session in {one.call.row.session for one in made}:
        if not (summary := catalog.load_summary(history.db, session)):
            continue
        kept = {entry.session.id for entry in catalog.entries(history.db, "parent = ?", session)}
        anchors = [anchor_digest(call) for child, call in summary.links.spawns.items() if child not in kept]
        condition = (
            "calls.session = ? AND calls.anchor IN (SELECT value FROM json_each(?)) AND time BETWEEN ? AND ?"
        )
        for call in reversed(
            history.calls(condition, session, anchors, commit.authored - _SAME_SITTING, commit.authored)
        ):
            if any(said and name in said.text for said in (history.message(call.row), history.output(call))):
                yield (
                    call,
                    "this session sent a sub-agent to the file and committed, but its transcript is missing",
                )


def _cut_short(
    history: History, tree: WorkTree, commit: GitCommit, recent: list[LineChange]
) -> Iterator[tuple[RecordedCall, str]]:
    """The file's last edit, if its agent signed the commit and its transcript ends before that."""
    if not recent:
        return
    call = recent[0].call
    top = history.ancestry(call.row.session)[-1]
    address = CLIENTS[top.session.client].host.co_author
    is_signed = address and re.search(rf"(?im)^co-authored-by:.*{re.escape(address)}", commit.message)
    own_address = tree.repository and tree.repository.own_address()
    is_teammates = own_address and own_address.lower() != commit.address.lower()
    if is_signed and not is_teammates and history.rows(top.row)[-1].time < commit.authored:
        yield (
            call,
            "an agent signed the commit, and this session was editing the file when its transcript ends",
        )
