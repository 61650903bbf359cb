"""The tools for snapshots, git and tidying."""

from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.paths import checked
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountReply, MountTool
from threadkeep.compat.anolisa.wire import as_json


class MemSnapshot(MountTool):
    """Save the whole store as it is now."""

    read_only = False

    name: str | None = None

    def run(self, mount: Mount) -> MountReply:
        taken = mount.snapshots.take(self.name)
        return MountReply(as_json(taken), size=taken["size"], path=taken["id"])


class MemSnapshotList(MountTool):
    """List the snapshots as JSON, the oldest first."""

    def run(self, mount: Mount) -> str:
        return as_json(mount.snapshots.all())


class MemSnapshotRestore(ChangingTool):
    """Put the whole store back as a snapshot has it. What that displaces is kept in the trash."""

    id: str

    def run(self, mount: Mount) -> str:
        mount.restore(self.id)
        return f"restored {self.id}"


class MemLog(MountTool):
    """List the git commits of the store or of one file as JSON, the newest first."""

    limit: Count = 20
    path: str | None = None

    def run(self, mount: Mount) -> str:
        return as_json(mount.repository.log(self.limit, self.path and checked(self.path)))


class MemRevert(MountTool):
    """Put a file back as the last git commit has it."""

    read_only = False
    destructive = True

    path: str

    def run(self, mount: Mount) -> str:
        return f"reverted {self.path} (from commit {mount.repository.revert(checked(self.path))})"


class MemConsolidate(MountTool):
    """File facts about this session's work now, rather than when it ends."""

    read_only = is_for_experts = False

    def run(self, mount: Mount) -> str:
        return f"consolidation complete: {mount.consolidate()} facts written"


class MemCompact(MountTool):
    """Leave old files that were never used out of searches. Reading or changing one brings it back."""

    read_only = False

    def run(self, mount: Mount) -> str:
        count = mount.finder("index disabled; compact requires an active index").compact()
        return f"compacted {count} files to cold storage"


TOOLS = (MemSnapshot, MemSnapshotList, MemSnapshotRestore, MemLog, MemRevert, MemConsolidate, MemCompact)
