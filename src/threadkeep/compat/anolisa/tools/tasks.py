"""The tools for tasks."""

from pydantic import Field

from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.tasks import progress_of, status_of
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountReply, MountTool
from threadkeep.compat.anolisa.wire import as_json


class MemoryTaskSave(ChangingTool):
    """Create a task, or update the one with this id. Fields that are left out stay as they are."""

    tool_name, prefix = "memory_task_save", "task_save"

    title: str
    status: str | None = Field(None, description="in-progress, blocked, done or cancelled.")
    progress: Count | None = Field(None, description="0 to 100.")
    next_steps: list[str] | None = None
    blockers: list[str] | None = None
    files_modified: list[str] | None = None
    decisions: list[str] | None = None
    context: str | None = None
    id: str | None = None

    def run(self, mount: Mount) -> MountReply:
        task = mount.tasks.save(self.id, self.model_dump(exclude_none=True))
        state = f"status={status_of(task)}, progress={progress_of(task)}%"
        return MountReply(f"task saved: {task.value('id')} ({state})", path=task.path)


class MemoryTaskResume(MountTool):
    """All that was saved of a task, as Markdown."""

    tool_name, prefix = "memory_task_resume", "task_resume"

    id: str

    def run(self, mount: Mount) -> str:
        return mount.tasks.resume(self.id)


class MemoryTaskList(MountTool):
    """List tasks as JSON: those with this status, or else those in progress or blocked."""

    tool_name, prefix = "memory_task_list", "task_list"

    status: str | None = None

    def run(self, mount: Mount) -> str:
        return as_json(mount.tasks.listing(self.status))


class MemoryTaskClose(ChangingTool):
    """Mark a task as done."""

    tool_name, prefix = "memory_task_close", "task_close"

    id: str
    reason: str | None = None

    def run(self, mount: Mount) -> MountReply:
        return MountReply(f"task {self.id} closed (done)", path=mount.tasks.close(self.id, self.reason).path)


TOOLS = (MemoryTaskSave, MemoryTaskResume, MemoryTaskList, MemoryTaskClose)
