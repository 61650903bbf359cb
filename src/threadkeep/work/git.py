"""Reading a git repository. Nothing is written, fetched or run, whatever the repository's configuration says.

Git runs a repository's filters on whatever it reads from the work tree, so only commits are ever named here.
"""

import os
import re
import subprocess
from collections.abc import Mapping

from threadkeep.fs.encoding import decode
from threadkeep.tuples import NamedTuple

_TIMEOUT_SECONDS = 30
_OPTIONS = (
    "--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false",
    "-c", "log.showSignature=false", "-c", "diff.suppressBlankEmpty=false",
)  # fmt: skip
_PLAIN_DIFF = ("--no-textconv", "--no-ext-diff", "--no-color")
# A partial clone would fetch what it lacks, through a program that its configuration names.
_VARIABLES = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME")


class GitCommit(NamedTuple):
    """Its times are in milliseconds. A rebase keeps `authored` and renews `committed`."""

    hash: str
    authored: int
    committed: int
    message: str
    parents: list[str]
    address: str  # Its author's.

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


class Blame(NamedTuple):
    """The commit that last changed a line, with the file's path and the line's position in that commit."""

    commit: GitCommit
    path: str
    position: int


class FileDiff(NamedTuple):
    path: str
    former_path: str
    added: list[str]
    removed: list[str]


class GitRepository:
    """A work tree. Where git is missing or has no answer, a method gives None or nothing."""

    def __init__(self, top: str, env: Mapping[str, str]) -> None:
        self.top = top
        self._env = {name: env[name] for name in _INHERITED if name in env} | _VARIABLES

    def commit(self, name: str) -> GitCommit | None:
        shape = "--format=%at %ct %P%n%ae%n%B"
        found = self._run(
            "rev-list", "-1", "--encoding=UTF-8", shape, "--end-of-options", f"{name}^{{commit}}", "--"
        )
        if not found:
            return None
        heading, about, address, message = f"{found}\n".split("\n", 3)
        authored, committed, *parents = about.split()
        return GitCommit(
            hash=heading.split()[1],
            authored=int(authored) * 1000,
            committed=int(committed) * 1000,
            message=message.strip(),
            parents=parents,
            address=address,
        )

    def own_address(self) -> str:
        """The address that the person commits under, or "" if they have set none."""
        return (self._run("config", "user.email") or "").strip()

    def text(self, commit: str, path: str) -> str | None:
        return self._run("cat-file", "blob", f"{commit}:{path}")

    def last_holder(self, path: str) -> str | None:
        """The last commit that had a file which HEAD lacks."""
        deleting = self._run("rev-list", "-1", "HEAD", "--", path)
        return f"{deleting.strip()}^" if deleting else None

    def blame(self, commit: str, path: str, index: int) -> Blame | None:
        options = ("--porcelain", "--no-textconv", "--no-ignore-revs-file", f"-L{index + 1},+1")
        if not (found := self._run("blame", *options, commit, "--", path)):
            return None
        name, number, *_ = found.split(maxsplit=2)
        former, blamed = re.search(r"(?m)^filename (.*)", found), self.commit(name)
        return Blame(blamed, _unquoted(former[1]), int(number) - 1) if former and blamed else None

    def former_paths(self, path: str) -> list[str]:
        """The paths that a file had before it was renamed."""
        options = ("--follow", "--diff-filter=R", "--name-status", "-z", "--format=", *_PLAIN_DIFF)
        fields = (self._run("log", *options, "HEAD", "--", path) or "").split("\0")
        return list(dict.fromkeys(fields[1::3]))

    def diff(self, commit: GitCommit) -> list[FileDiff]:
        """What a commit changed. For a merge, that is all that it brought in."""
        ends = (*commit.parents[:1], commit.hash)
        patch = self._run("diff-tree", "-r", "-p", "-M", "-U0", "--root", "--no-prefix", *_PLAIN_DIFF, *ends)
        sections = re.split(r"(?m)^diff --git .*\n", patch or "")[1:]
        return [diff for diff in map(_file_diff, sections) if diff]

    def _run(self, *words: str) -> str | None:
        command = ("git", "-C", self.top, *_OPTIONS, *words)
        try:
            done = subprocess.run(
                command,
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return None
        return decode(done.stdout) if done.returncode == 0 else None


def _file_diff(section: str) -> FileDiff | None:
    if not (heading := re.search(r"(?m)^--- (.*?)\t?\n\+\+\+ (.*?)\t?\n", section)):
        return None  # Binary, or only renamed.
    former, path = map(_unquoted, heading.groups())
    lines = section[heading.end() :].split("\n")
    return FileDiff(
        path=former if path == os.devnull else path,
        former_path=path if former == os.devnull else former,
        added=[line[1:] for line in lines if line.startswith("+")],
        removed=[line[1:] for line in lines if line.startswith("-")],
    )


def _unquoted(path: str) -> str:
    """Git writes a path that holds a quote or a control character as a C string."""
    if not path.startswith('"'):
        return path
    return decode(path[1:-1].encode().decode("unicode_escape").encode("latin-1"))
