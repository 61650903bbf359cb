"""Naming the likely writer of a line whose edit is not recorded.

Nearness in time proves nothing: a person may add a line to an agent's work, and a bot may commit next. So
each rule here starts from a sign that an agent did work which the history cannot place or has no text of.
"""

import os
import re
from collections.abc import Iterator
from itertools import chain

from threadkeep.agents import CLIENTS
from threadkeep.archive import catalog
from threadkeep.archive.messages import anchor_digest
from threadkeep.work import excerpts
from threadkeep.work.changes import LineChange, essence, is_telling, line_changes
from threadkeep.work.commits import Committing
from threadkeep.work.files import WorkTree
from threadkeep.work.git import GitCommit
from threadkeep.work.history import History, RecordedCall

_SAME_SITTING, _SHORTLY = 8 * 3_600_000, 3_600_000
_MOST_FILES = 50
_SEVERAL_LINES = 2
_SIGNED = "an agent signed the commit"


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
    recent = [one for one in reversed(changes) if _is_recent(one.call, commit)]
    found = chain(
        _substitutions(history, line, recent),
        _repeats(tree, commit, line, path, recent),
        _lost_subagents(history, commit, os.path.basename(path), made),
        () if made else _cut_short(history, tree, commit, path, recent),
    )
    return next(found, None)


def _is_recent(call: RecordedCall, commit: GitCommit) -> bool:
    return 0 <= commit.authored + 1000 - call.row.time <= _SAME_SITTING


def _repeats(
    tree: WorkTree, commit: GitCommit, line: str, path: str, recent: list[LineChange]
) -> Iterator[tuple[RecordedCall, str]]:
    """The last edit that added a repeated line, if edits added every copy that the commit did."""
    wanted = essence(line)
    adding = [change for change in recent for added in change.added_lines if essence(added) == wanted]
    if not (adding and tree.repository):
        return
    parent = tree.repository.commit(commit.parents[0]) if commit.parents else None
    adding = [change for change in adding if not parent or change.call.row.time > parent.authored]
    new = (added for diff in tree.repository.diff(commit) if diff.path == path for added in diff.added)
    if 0 < sum(essence(added) == wanted for added in new) <= len(adding):
        yield adding[0].call, "the line is repeated, and edits added as many copies of it as the commit did"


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
    history: History, tree: WorkTree, commit: GitCommit, path: str, recent: list[LineChange]
) -> Iterator[tuple[RecordedCall, str]]:
    """Calls of a session that was at work on the commit, and whose transcript plainly lacks the rest."""
    own_address = tree.repository and tree.repository.own_address()
    if own_address and own_address.lower() != commit.address.lower():
        return
    for call in (change.call for change in recent[:1]):
        if _has_signed(history, call, commit):
            yield call, f"{_SIGNED}, and this session was editing the file when its transcript ends"
        elif _stops_mid_turn(history, call, commit.authored - _SHORTLY, commit.authored):
            yield call, "this session was editing the file, and its transcript stops in mid-turn"
    if not tree.repository or "co-authored-by:" not in commit.message.lower():
        return
    diffs = tree.repository.diff(commit)[:_MOST_FILES]
    edits = [one for one in tree.file_calls([diff.path for diff in diffs]) if _is_recent(one.call, commit)]
    added = {essence(line) for diff in diffs for line in diff.added if is_telling(line)}
    for change in reversed(line_changes(history, edits)):
        shared = added.intersection(map(essence, change.added_lines))
        if len(shared) >= _SEVERAL_LINES and _has_signed(history, change.call, commit):
            yield (
                change.call,
                f"{_SIGNED}, and this session wrote other lines of it before its transcript ends",
            )
    calls = (one.call for one in (*edits, *tree.file_calls([path], with_reads=True)))
    for call in sorted(
        (one for one in calls if _is_recent(one, commit)), key=lambda one: one.order, reverse=True
    ):
        if _stops_mid_turn(history, call, call.row.time, commit.authored) and _has_signed(
            history, call, commit
        ):
            yield call, f"{_SIGNED}, and this session was at work on its files when it stops in mid-turn"


def _has_signed(history: History, call: RecordedCall, commit: GitCommit) -> bool:
    """Whether a call's agent signed a commit as co-author, after the end of the call's transcript."""
    top = history.ancestry(call.row.session)[-1]
    address = CLIENTS[top.session.client].host.co_author
    is_signed = address and re.search(rf"(?im)^co-authored-by:.*{re.escape(address)}", commit.message)
    return bool(is_signed) and history.rows(top.row)[-1].time < commit.authored


def _stops_mid_turn(history: History, call: RecordedCall, since: int, until: int) -> bool:
    """Whether a call's transcript ends within a period, with a call that has no result."""
    last = history.rows(history.top(call.row.session))[-1]
    unanswered = history.calls("calls.session = ? AND message = ? AND failed IS NULL", last.session, last.id)
    return bool(unanswered) and since <= last.time < until
