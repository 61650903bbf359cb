"""The store's git history. libgit2 needs no git program, and runs no hook that a snapshot brought."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import islice

import pygit2
from pygit2.enums import FileMode, RepositoryOpenFlag, SortMode

from threadkeep.base.model import Json
from threadkeep.compat.anolisa.errors import Invalid, Missing, ToolFailure
from threadkeep.compat.anolisa.layout import META
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.compat.anolisa.wire import one_line


class Repository:
    """The store's repository. Each call opens it afresh, as other servers and people commit too."""

    def __init__(self, root: str, tree: FileTree) -> None:
        self._root, self._tree = root, tree
        pygit2.settings.enable_fsync_gitdir(True)

    def prepare(self) -> None:
        if not os.path.lexists(os.path.join(self._root, ".git")):
            with _reported():
                pygit2.init_repository(self._root)
        with self._opened() as repository:
            is_new = repository.head_is_unborn
        if is_new:
            self.commit("initial commit")

    def commit(self, message: str) -> None:
        """Commit all that has changed, if anything has."""
        self._ignore_meta()
        with self._opened() as repository:
            repository.index.add_all()
            repository.index.write()
            tree = repository.index.write_tree()
            parents = [] if repository.head_is_unborn else [repository.head.peel(pygit2.Commit)]
            if not parents or parents[0].tree_id != tree:
                author = pygit2.Signature("agent-memory", "anolisa@local")
                repository.create_commit(
                    "HEAD", author, author, one_line(message), tree, [one.id for one in parents]
                )

    def log(self, limit: int, path: str | None) -> list[Json]:
        with self._opened() as repository:
            if repository.head_is_unborn:
                return []
            commits = repository.walk(repository.head.target, SortMode.TOPOLOGICAL | SortMode.TIME)
            return [
                {
                    "hash": str(commit.id),
                    "summary": commit.message.partition("\n")[0],
                    "author": commit.author.name,
                    "time": datetime.fromtimestamp(commit.commit_time, UTC).isoformat(),
                }
                for commit in islice((one for one in commits if not path or _touches(one, path)), limit)
            ]

    def revert(self, path: str) -> str:
        """Put a file back as the last commit has it, and return that commit's id."""
        with self._opened() as repository:
            head = None if repository.head_is_unborn else repository.head.peel(pygit2.Commit)
            if head is None or (found := _at(head, path)) is None:
                raise Missing(f"path '{path}' in HEAD")
            if found.filemode == FileMode.LINK:
                raise Invalid(f"path '{path}' is a symlink at HEAD; refuse to revert")
            if not isinstance(found, pygit2.Blob):
                raise Invalid(f"'{path}' is not a regular file at HEAD")
            self._tree.write(path, found.data, overwrite=True)
            return str(head.id)

    def _ignore_meta(self) -> None:
        with self._opened() as repository:
            if not repository.path_is_ignored(f"{META}/"):
                self._tree.append(".gitignore", f"{META}/\n".encode(), as_line=True)

    @contextmanager
    def _opened(self) -> Iterator[pygit2.Repository]:
        with _reported():
            repository = pygit2.Repository(self._root, RepositoryOpenFlag.NO_SEARCH)
            try:
                yield repository
            finally:
                repository.free()


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except (pygit2.GitError, KeyError, ValueError) as error:
        raise ToolFailure(f"git: {error}") from error


def _at(commit: pygit2.Commit, path: str) -> pygit2.Object | None:
    return commit.tree[path] if path in commit.tree else None  # noqa: SIM401 (a tree has no `get`)


def _touches(commit: pygit2.Commit, path: str) -> bool:
    return _at(commit, path) != (_at(commit.parents[0], path) if commit.parents else None)
