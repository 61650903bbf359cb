"""How one of these tools is declared."""

from abc import abstractmethod
from typing import Annotated, ClassVar, NamedTuple

from pydantic import ConfigDict, Field

from threadkeep.api.tools.base import Tool
from threadkeep.compat.anolisa.mount import Mount

Count = Annotated[int, Field(ge=0, lt=1 << 32)]


class MountReply(NamedTuple):
    """The rest is for the audit log. `path` replaces the tool's `subject`."""

    text: str
    size: int | None = None
    path: str | None = None
    tokens: int | None = None


class MountTool(Tool):
    """One that is not `read_only` has the store to itself, and ends with a git commit if it `commits`."""

    model_config = ConfigDict(extra="ignore", strict=True)

    prefix: ClassVar[str]
    commits: ClassVar[bool] = False
    is_for_experts: ClassVar[bool] = True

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
        return f"{self.prefix} failed"


class ChangingTool(MountTool):
    read_only = False
    commits = True
