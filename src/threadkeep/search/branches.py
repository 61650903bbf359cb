"""What a branch filter means: which sessions worked on which branch."""

from collections import defaultdict

from threadkeep.archive.database import Connection

# Any output may have a line that looks like a commit's, so it counts only if its call made commits.
_RECORDED = """
SELECT session, name FROM branches
UNION SELECT session, branch FROM commits JOIN calls USING (session, anchor)
WHERE kind = 'commit' AND branch IS NOT NULL
"""
_SUBAGENTS = "SELECT session, parent FROM catalog WHERE relation = 'subagent' ORDER BY depth"


def sessions_by_branch(db: Connection, visible: set[int] | None) -> dict[str, set[int]]:
    """The visible sessions that ran or committed on each. A sub-agent that names none has its parent's."""
    branches: dict[int, set[str]] = defaultdict(set)
    for row, name in db.execute(_RECORDED):
        if visible is None or row in visible:
            branches[row].add(name)
    for row, parent in db.execute(_SUBAGENTS):
        if row not in branches and parent in branches and (visible is None or row in visible):
            branches[row] = branches[parent]
    sessions: dict[str, set[int]] = {}
    for row, names in branches.items():
        for name in names:
            sessions.setdefault(name, set()).add(row)
    return sessions


def on_branch(sessions: dict[str, set[int]], branch: str) -> set[int]:
    return sessions.get(branch.removeprefix("refs/heads/"), set())
