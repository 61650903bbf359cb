"""What follows a change in understory: its indexes, and perhaps a commit."""

import subprocess
import sys
from collections.abc import Sequence

from threadkeep.access.scope import Scope
from threadkeep.api.store import Store
from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.settings import Settings
from threadkeep.compat.understory import indexes
from threadkeep.librarian.concepts import Concepts
from threadkeep.notes import bundle
from threadkeep.notes.batch import NoteChange
from threadkeep.notes.markdown import one_line

_GIT_SECONDS = 60
# Checkpoints and traces hold transcripts, which must not be pushed along with the notes.
_CONCEPTS = ("--", ".", ":(exclude,glob)**/.*/**")


def after(store: Store, changes: Sequence[NoteChange]) -> None:
    """Update the indexes, and commit if that is on. The notes are safe by now, so a failure only warns."""
    if not changes:
        return
    library = store.library
    try:
        with bundle.writing(settings := library.settings) as root:
            indexes.update(Concepts(settings, Scope(settings)), root, [change.path for change in changes])
            if settings.librarian_commits:
                _commit(settings, changes)
    except ThreadkeepError as error:
        print(f"warning: the change is saved. {error}", file=sys.stderr)


def _commit(settings: Settings, changes: Sequence[NoteChange]) -> None:
    mask = current_masker(settings).mask
    lines = [one_line(mask(f"{_action(change)}: {change.reason or change.path}"))[:500] for change in changes]
    _git(settings, "add", "--all", *_CONCEPTS)
    _git(settings, "commit", "--quiet", "--message", "\n\n".join(lines), *_CONCEPTS)


def _action(change: NoteChange) -> str:
    return "deletion" if change.data is None else "update" if change.version else "creation"


def _git(settings: Settings, *words: str) -> None:
    try:
        # Our own input and output may be an MCP client's.
        subprocess.run(
            ["git", *words],
            cwd=settings.notes_dir,
            env=settings.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        said = (getattr(error, "stderr", None) or b"").decode(errors="replace") or str(error)
        raise ThreadkeepError(
            f"git {words[0]} failed: {one_line(said)[:300]}", "Commit it by hand"
        ) from error
