"""What a person at a shell needs on top of the notebook."""

import os
from contextlib import suppress

from threadkeep.access.scope import Scope
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Results
from threadkeep.base.settings import Settings
from threadkeep.fs.paths import expand, part_below, repository_root
from threadkeep.notes.likeness import has_owner
from threadkeep.notes.lookup import looking_up
from threadkeep.notes.note import Note
from threadkeep.notes.notebook import Notebook

DRAFTS = "note-drafts"


def project_at(settings: Settings, folder: str | None) -> str | None:
    """The project of a folder that was named, or else of the current one, if it is in a repository."""
    if folder is None:
        root = repository_root(os.getcwd(), settings.home)
        # The notes' own repository is not what they are about.
        return None if root == os.path.realpath(settings.notes_dir) else root
    if not os.path.isdir(path := expand(folder, settings.home)):
        raise BadRequest(f"There is no folder {path}", "Give --project a folder in the project")
    return repository_root(path, settings.home) or os.path.realpath(path)


def chosen(
    notebook: Notebook, scope: Scope, project: str | None, tag: str | None, obsolete_too: bool
) -> Results[Note]:
    """`project` is a folder that `project_at` gave. Global notes belong to every project."""
    notes = notebook.all()
    superseded = {path for note in notes for path in note.supersedes}

    def is_in(note: Note, project: str) -> bool:
        here = scope.projects.look(project)
        key = scope.projects.key(note.project, note.repository)
        if not note.project or (here and key == scope.projects.key_of_checkout(here)):
            return True
        part = part_below(note.project, project)
        return bool(part) or (part == "" and not (here and note.repository))

    def is_wanted(note: Note) -> bool:
        if project and (note.conversation or not is_in(note, project)):
            return False
        if tag and tag.casefold() not in map(str.casefold, note.tags):
            return False
        return obsolete_too or not (note.is_deprecated or note.path in superseded)

    return Results(filter(is_wanted, notes), notes.warnings)


def namesakes(settings: Settings, note: Note) -> list[Note]:
    """The other current notes of a note's owner that have its title."""
    with looking_up(settings, ()) as lookup:
        return [
            other
            for other in lookup.titled(note.title)
            if other.path != note.path
            and has_owner(other, note.project, note.conversation, note.repository)
            and lookup.is_current(other)
        ]


def edit_by_hand(notebook: Notebook, settings: Settings, name: str, version: str) -> Note:
    """Edit a copy, so that the old text is kept and an agent's save in the meantime is noticed."""
    import subprocess
    import tempfile

    editor = settings.env.get("VISUAL") or settings.env.get("EDITOR")
    if not editor:
        raise BadRequest("No editor is set", "Set EDITOR, or give the new text as an argument")
    name = notebook.read(name).path  # The edit may change the title.
    data = notebook._source(name)
    os.makedirs(folder := os.path.join(settings.store, DRAFTS), 0o700, exist_ok=True)
    descriptor, copy = tempfile.mkstemp(".md", dir=folder)
    with open(descriptor, "wb") as file:
        file.write(data)
    try:
        # As git does: the variable may hold arguments, and the file's name is never parsed.
        if status := subprocess.call(["/bin/sh", "-c", f'{editor} "$1"', editor, copy], env=settings.env):
            raise ThreadkeepError(f"The editor ended with status {status}", "Nothing was saved")
        with open(copy, "rb") as edited:
            notebook.write(name, edited.read(), version)
    except ThreadkeepError as error:
        raise type(error)(error.cause, f"{error.remedy}. Your text is in {copy}") from error
    with suppress(OSError):
        os.unlink(copy)
    return notebook.read(name)
