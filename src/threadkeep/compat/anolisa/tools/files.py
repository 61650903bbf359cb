"""The tools that work on files."""

from pydantic import Field

from threadkeep.compat.anolisa import session
from threadkeep.compat.anolisa.errors import Invalid
from threadkeep.compat.anolisa.mount import Mount, within_limit
from threadkeep.compat.anolisa.paths import checked
from threadkeep.compat.anolisa.tools.base import ChangingTool, MountReply, MountTool
from threadkeep.compat.anolisa.tools.browsing import MemDiff, MemGrep, MemList


class MemRead(MountTool):
    """Read a text file of the memory store. Paths are relative to its root."""

    path: str

    def run(self, mount: Mount) -> MountReply:
        text = mount.read(checked(self.path))
        return MountReply(text, len(text.encode()))


class MemWrite(ChangingTool):
    """Write a file, making its folders. An existing one is replaced only with overwrite."""

    path: str
    content: str
    overwrite: bool = False

    def run(self, mount: Mount) -> MountReply:
        data = within_limit(self.tool_name, self.content.encode(), mount.config.max_write_bytes)
        mount.tree.write(checked(self.path), data, self.overwrite)
        return MountReply(f"wrote {len(data)} bytes to {self.path}", len(data))


class MemAppend(ChangingTool):
    """Add text to the end of a file, making it if need be. No newline is added."""

    path: str
    content: str

    def run(self, mount: Mount) -> MountReply:
        data = within_limit(self.tool_name, self.content.encode(), mount.config.max_append_bytes)
        mount.tree.append(checked(self.path), data)
        return MountReply(f"appended {len(data)} bytes to {self.path}", len(data))


class MemEdit(ChangingTool):
    """Replace old_str, which must occur exactly once in the file, with new_str."""

    path: str
    old_str: str
    new_str: str

    def run(self, mount: Mount) -> MountReply:
        text = mount.tree.text(path := checked(self.path), mount.config.max_read_bytes, "edit")
        data = self._edited(text).encode()
        mount.tree.write(path, within_limit(self.tool_name, data, mount.config.max_write_bytes), True)
        return MountReply(f"edited {self.path}", len(data))

    def _edited(self, text: str) -> str:
        old, new, path = self.old_str, self.new_str, self.path
        if not old:
            raise Invalid("old_str must not be empty")
        if old not in text and "\r" not in old + new:  # A model does not see Windows's line ends.
            old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
        if (start := text.find(old)) < 0:
            raise Invalid(f"old_str not found in '{path}'")
        if text.find(old, start + 1) >= 0:
            raise Invalid(
                f"old_str matches multiple occurrences in '{path}' — provide more context to disambiguate"
            )
        return text[:start] + new + text[start + len(old) :]


class MemMkdir(ChangingTool):
    """Make a folder and its parents. It may exist already."""

    path: str

    def run(self, mount: Mount) -> str:
        mount.tree.make_folder(checked(self.path))
        return f"created {self.path}"


class MemRemove(ChangingTool):
    """Remove a file or an empty folder, or with recursive a folder and all within it."""

    path: str
    recursive: bool = False

    def run(self, mount: Mount) -> str:
        mount.tree.remove(checked(self.path), self.recursive)
        return f"removed {self.path}"


class MountPromote(ChangingTool):
    """Copy a file from this session's scratch folder into the store. It never overwrites."""

    tool_name = "mem_promote"

    session_path: str = Field(description="Relative to the scratch folder.")
    store_path: str

    @property
    def subject(self) -> str:
        return f"{self.session_path} -> {self.store_path}"

    def run(self, mount: Mount) -> MountReply:
        data = session.read_scratch(mount.run, self.session_path, mount.config.max_read_bytes)
        mount.tree.write(checked(self.store_path), data)
        return MountReply(f"promoted {len(data)} bytes: {self.subject}", len(data))


class MountSessionLog(MountTool):
    """List this session's tool calls, one JSON object a line."""

    tool_name = "mem_session_log"

    def run(self, mount: Mount) -> MountReply:
        text = session.workspace_of(mount.run).read_log(names_scratch=False)
        return MountReply(text, len(text.encode()))


TOOLS = (
    MemRead,
    MemWrite,
    MemAppend,
    MemEdit,
    MemList,
    MemGrep,
    MemDiff,
    MemMkdir,
    MemRemove,
    MountPromote,
    MountSessionLog,
)
