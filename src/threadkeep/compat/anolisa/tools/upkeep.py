"""The tools for snapshots, git and tidying."""

from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.paths import checked
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountTool, Reply
from threadkeep.compat.anolisa.wire import as_json


class Snapshot(MountTool):
    """Save the whole store as it is now."""

    tool_name, prefix = "mem_snapshot", "snapshot"
    read_only = False

    name: str | None = None

    def run(self, mount: Mount) -> Reply:
        taken = mount.snapshots.take(self.name)
        return Reply(as_json(taken), taken["size"], taken["id"])


class SnapshotList(MountTool):
    """List the snapshots as JSON, the oldest first."""

    tool_name, prefix = "mem_snapshot_list", "snapshot_list"

    def run(self, mount: Mount) -> str:
        return as_json(mount.snapshots.all())


class SnapshotRestore(ChangingTool):
    """Put the whole store back as a snapshot has it. What that displaces is kept in the trash."""

    tool_name, prefix = "mem_snapshot_restore", "snapshot_restore"

    id: str

    def run(self, mount: Mount) -> str:
        mount.restore(self.id)
        return f"restored {self.id}"


class Log(MountTool):
    """List the git commits of the store or of one file as JSON, the newest first."""

    tool_name = prefix = "mem_log"

    limit: Count = 20
    path: str | None = None

    def run(self, mount: Mount) -> str:
        return as_json(mount.repository.log(self.limit, self.path and checked(self.path)))


class Revert(MountTool):
    """Put a file back as the last git commit has it."""

    tool_name = prefix = "mem_revert"
    read_only = False

    path: str

    def run(self, mount: Mount) -> str:
        return f"reverted {self.path} (from commit {mount.repository.revert(checked(self.path))})"


class Consolidate(MountTool):
    """File facts about this session's work now, rather than when it ends."""

    tool_name, prefix = "mem_consolidate", "consolidate"
    read_only = is_for_experts = False

    def run(self, mount: Mount) -> str:
        return f"consolidation complete: {mount.consolidate()} facts written"


class Compact(MountTool):
    """Leave old files that were never used out of searches. Reading or changing one brings it back."""

    tool_name, prefix = "mem_compact", "compact"
    read_only = False

    def run(self, mount: Mount) -> str:
        count = mount.finder("index disabled; compact requires an active index").compact()
        return f"compacted {count} files to cold storage"


TOOLS = (Snapshot, SnapshotList, SnapshotRestore, Log, Revert, Consolidate, Compact)
