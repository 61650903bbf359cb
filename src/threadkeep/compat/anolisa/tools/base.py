"""How one of these tools is declared."""

from abc import abstractmethod
from typing import Annotated, ClassVar

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_snake

from threadkeep.api.tools.base import Tool
from threadkeep.compat.anolisa.mount import Mount
from threadkeep.tuples import NamedTuple

Count = Annotated[int, Field(ge=0, lt=1 << 32)]

# Any other tool's failure leaves out the `mem_` or `memory_` of its name.
_FAIL_BY_FULL_NAME = {
    "memory_about", "memory_forget", "memory_auto_created", "memory_consent", "memory_sessions",
    "memory_timeline", "memory_summary", "mem_dream", "mem_log", "mem_revert",
}  # fmt: skip


class MountReply(NamedTuple):
    """A reply's text, and what the audit log says of it. `path` replaces the tool's `subject`."""

    text: str
    size: int | None = None
    path: str | None = None
    tokens: int | None = None
    error: str | None = None  # Why part of the work failed.


class MountTool(Tool):
    """One of agent-memory's tools. Its name is by default that of its class: `MemRead` is mem_read.

    One that is not `read_only` has the store to itself, and ends with a git commit if it `commits`.
    """

    model_config = ConfigDict(extra="ignore", strict=True)

    commits: ClassVar[bool] = False
    is_for_experts: ClassVar[bool] = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.tool_name = vars(cls).get("tool_name") or to_snake(cls.__name__)

    @abstractmethod
    def run(self, mount: Mount) -> MountReply | str: ...

    @property
    def logged_name(self) -> str:
        return self.tool_name

    @property
    def subject(self) -> str | None:
        """What the call is about, for the log. It is never a query or a note's text."""
        return getattr(self, "path", None) or getattr(self, "dir", None) or getattr(self, "id", None)

    @property
    def failure_lead(self) -> str:
        name = self.tool_name
        return f"{name if name in _FAIL_BY_FULL_NAME else name.partition('_')[2]} failed"


class ChangingTool(MountTool):
    read_only = False
    destructive = True
    commits = True
