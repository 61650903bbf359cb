"""The tools that work on files."""

from itertools import islice

from pydantic import Field

from threadkeep.compat.anolisa import browsing, session
from threadkeep.compat.anolisa.mount import Mount, within_limit
from threadkeep.compat.anolisa.paths import checked
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountReply, MountTool
from threadkeep.compat.anolisa.wire import as_json


class MemRead(MountTool):
    """Read a text file of the memory store. Paths are relative to its root."""

    tool_name, prefix = "mem_read", "read"

    path: str

    def run(self, mount: Mount) -> MountReply:
        text = mount.read(checked(self.path))
        return MountReply(text, len(text.encode()))


class MemWrite(ChangingTool):
    """Write a file, making its folders. An existing one is replaced only with overwrite."""

    tool_name, prefix = "mem_write", "write"

    path: str
    content: str
    overwrite: bool = False

    def run(self, mount: Mount) -> MountReply:
        data = within_limit(self.tool_name, self.content.encode(), mount.config.max_write_bytes)
        mount.tree.write(checked(self.path), data, self.overwrite)
        return MountReply(f"wrote {len(data)} bytes to {self.path}", len(data))


class MemAppend(ChangingTool):
    """Add text to the end of a file, making it if need be. No newline is added."""

    tool_name, prefix = "mem_append", "append"

    path: str
    content: str

    def run(self, mount: Mount) -> MountReply:
        data = within_limit(self.tool_name, self.content.encode(), mount.config.max_append_bytes)
        mount.tree.append(checked(self.path), data)
        return MountReply(f"appended {len(data)} bytes to {self.path}", len(data))


class MemEdit(ChangingTool):
    """Replace old_str, which must occur exactly once in the file, with new_str."""

    tool_name, prefix = "mem_edit", "edit"

    path: str
    old_str: str
    new_str: str

    def run(self, mount: Mount) -> MountReply:
        text = mount.tree.text(path := checked(self.path), mount.config.max_read_bytes, "edit")
        data = browsing.edited(text, self.old_str, self.new_str, self.path).encode()
        mount.tree.write(path, within_limit(self.tool_name, data, mount.config.max_write_bytes), True)
        return MountReply(f"edited {self.path}", len(data))


class MemList(MountTool):
    """List a folder, by default the root, as JSON [{path, kind, size}]."""

    tool_name, prefix = "mem_list", "list"

    dir: str = ""
    recursive: bool = False
    glob: str | None = Field(None, description="Matched against the whole path, such as **/*.md.")

    def run(self, mount: Mount) -> MountReply:
        found = browsing.listing(mount.tree, self.dir, self.recursive, self.glob)
        return MountReply(as_json(found), len(found))


class MemGrep(MountTool):
    """Find lines that match a regular expression, in the files below dir, as JSON [{path, line, text}]."""

    tool_name, prefix = "mem_grep", "grep"

    pattern: str
    dir: str = ""
    type: str | None = Field(None, description="A glob that chooses files, such as *.md.")
    max: Count = 200
    case_insensitive: bool = False

    def run(self, mount: Mount) -> MountReply:
        lines = browsing.grep(mount.tree, self.pattern, self.dir, self.type, self.case_insensitive)
        found = list(islice(lines, self.max))
        return MountReply(as_json(found), len(found))


class MemDiff(MountTool):
    """Compare two files, as a unified diff."""

    tool_name, prefix = "mem_diff", "diff"

    path1: str
    path2: str

    @property
    def subject(self) -> str:
        return f"{self.path1} <-> {self.path2}"

    def run(self, mount: Mount) -> MountReply:
        text = browsing.diff(mount.tree, self.path1, self.path2, mount.config.max_read_bytes)
        return MountReply(text, len(text.encode()))


class MemMkdir(ChangingTool):
    """Make a folder and its parents. It may exist already."""

    tool_name, prefix = "mem_mkdir", "mkdir"

    path: str

    def run(self, mount: Mount) -> str:
        mount.tree.make_folder(checked(self.path))
        return f"created {self.path}"


class MemRemove(ChangingTool):
    """Remove a file or an empty folder, or with recursive a folder and all within it."""

    tool_name, prefix = "mem_remove", "remove"

    path: str
    recursive: bool = False

    def run(self, mount: Mount) -> str:
        mount.tree.remove(checked(self.path), self.recursive)
        return f"removed {self.path}"


class MemPromote(ChangingTool):
    """Copy a file from this session's scratch folder into the store. It never overwrites."""

    tool_name, prefix = "mem_promote", "promote"

    session_path: str = Field(description="Relative to the scratch folder.")
    store_path: str

    @property
    def subject(self) -> str:
        return f"{self.session_path} -> {self.store_path}"

    def run(self, mount: Mount) -> MountReply:
        data = session.read_scratch(mount.run, self.session_path, mount.config.max_read_bytes)
        mount.tree.write(checked(self.store_path), data)
        return MountReply(f"promoted {len(data)} bytes: {self.subject}", len(data))


class MemSessionLog(MountTool):
    """List this session's tool calls, one JSON object a line."""

    tool_name, prefix = "mem_session_log", "session_log"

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
    MemPromote,
    MemSessionLog,
)
