"""The tools that look back over sessions and sum up the store."""

from threadkeep.compat.anolisa import overviews
from threadkeep.compat.anolisa.audit import session_log
from threadkeep.compat.anolisa.dream import dream
from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountReply, MountTool
from threadkeep.compat.anolisa.wire import as_json


class MemorySessions(MountTool):
    """List past sessions as JSON, the newest first."""

    limit: Count = 10

    def run(self, mount: Mount) -> str:
        found = overviews.sessions(mount.tree, self.limit)
        return as_json(found) if found else "(no historical sessions found)"


class MemoryTimeline(MountTool):
    """List the last tool calls of a session."""

    session_id: str
    limit: Count = 50

    def run(self, mount: Mount) -> str:
        calls = session_log(mount.tree, self.session_id)
        shown = calls[max(len(calls) - self.limit, 0) :]
        lines = [
            f"Timeline for session {self.session_id} ({len(calls)} total entries, showing {len(shown)}):\n"
        ]
        for call in shown:
            lines.append(f"[{call.ts}] {'✓' if call.ok else '✗'} {call.tool} {call.path or ''}")
            if call.error:
                lines.append(f"       error: {call.error}")
        return "\n".join(lines) + "\n"


class MemorySummary(MountTool):
    """Count the memories by category and source, and name the newest, as JSON."""

    recent_limit: Count = 10

    def run(self, mount: Mount) -> str:
        return as_json(overviews.summary(mount.tree, self.recent_limit))


class MemorySessionContext(MountTool):
    """Recent sessions and the surest facts, as Markdown to start a session with."""

    limit: Count = 5

    def run(self, mount: Mount) -> str:
        return overviews.session_context(mount.tree, mount.redactor, max(self.limit, 1))


class MemDream(MountTool):
    """Work out the user's preferences, constraints and context from past sessions, and save that profile."""

    read_only = False
    destructive = True

    def run(self, mount: Mount) -> str:
        return as_json(dream(mount.layout, mount.tree, mount.redactor))


class MemIndexRefresh(ChangingTool):
    """Rewrite MEMORY.md, the store's table of contents."""

    def run(self, mount: Mount) -> MountReply:
        count = overviews.refresh_index(mount.tree, mount.redactor)
        return MountReply(f"refreshed MEMORY.md with {count} entries", path="MEMORY.md")


TOOLS = (MemorySessions, MemoryTimeline, MemorySummary, MemorySessionContext, MemDream, MemIndexRefresh)
