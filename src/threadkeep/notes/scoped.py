"""The notes as one agent may write them. What it may not change answers as if it did not exist."""

from collections.abc import Sequence
from functools import partial

from threadkeep.access.scope import Scope
from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.masking import MASK, Masker
from threadkeep.base.model import HUB_NOTE_PREFIX
from threadkeep.fs.paths import is_within
from threadkeep.notes import drafts, receipts
from threadkeep.notes.bundle import load_note
from threadkeep.notes.lookup import is_own, looking_up, path_within
from threadkeep.notes.note import Note
from threadkeep.notes.notebook import Notebook
from threadkeep.notes.paths import CONVERSATIONS, PROJECTS, Conversation, file_path, home_folder


class AgentNotes:
    """The notebook within one agent's scope. A write returns a receipt for the agent."""

    def __init__(self, notebook: Notebook, scope: Scope, session: str | None) -> None:
        self._notebook, self._scope, self._session = notebook, scope, session

    @property
    def _masker(self) -> Masker:
        return current_masker(self._scope.settings)

    def remember(
        self,
        content: str,
        title: str | None = None,
        tags: Sequence[str] = (),
        is_global: bool = False,
        supersedes: Sequence[str] = (),
        pinned: bool = False,
        type: str = drafts.DEFAULT_TYPE,
    ) -> str:
        project, conversation = self._owner(is_global)
        older = [self._own(name) for name in supersedes]
        if any(note.ref.startswith(HUB_NOTE_PREFIX) for note in older):
            raise BadRequest("A note on the hub cannot be superseded", "Rewrite it with its ref and version")
        if project and any(note.project is None for note in older):
            raise BadRequest(
                "Other projects rely on a global note, so only a global one can supersede it",
                "Pass is_global=true, or leave out supersedes",
            )
        draft = drafts.Draft(
            body=drafts.checked_body(content),
            title=title,
            tags=tags,
            type=type,
            project=project,
            conversation=conversation,
            session=self._session,
            pinned=pinned,
        )
        saved = self._notebook._save(draft, [note.path for note in older])
        return receipts.for_agent(saved, _owner_of(saved.note), self._masker)

    def mark(self, name: str, version: str | None, pinned: bool | None, retire: bool) -> str:
        note = self._notebook._mark(self._own(name).path, drafts.marks(pinned, retire), version)
        return _receipt(receipts.verb_for(pinned, retire), note)

    def edit(
        self,
        name: str,
        version: str,
        content: str,
        title: str | None,
        tags: Sequence[str],
        pinned: bool | None,
    ) -> str:
        old = self._own(name)
        if not version:
            raise BadRequest("An edit needs the version that it is based on", "memory_read gives it")
        if content.count(MASK) > old.body.count(MASK) and self._masker.mask(old.body) != old.body:
            raise BadRequest(
                f"The edit would replace a secret in the note with {MASK}", "Supersede the note instead"
            )
        note = self._notebook.edit(
            old.path, version, body=content, title=title, tags=tags or None, session=self._session
        )
        if pinned in (None, note.is_pinned):
            return _receipt("Changed", note)
        note = self._notebook.pin(note.path, bool(pinned))
        return _receipt(f"Changed and {receipts.verb_for(pinned, retire=False).lower()}", note)

    def adopt(self, name: str, data: bytes) -> str:
        """Store a file at a path of the agent's choosing, and return that path. Markdown becomes a note."""
        project, conversation = self._owner(is_global=False)
        path, home = file_path(name), home_folder(project, conversation)
        if not (home and is_within(path, home)):
            # Elsewhere, "it already exists" would tell of other people's notes.
            if conversation:
                path = file_path(home + path)
            elif any(is_within(path.lower(), folder) for folder in (PROJECTS, CONVERSATIONS)):
                raise BadRequest(f"{name!r} is among other owners' folders", "Choose another folder")
        if path.endswith(".md"):
            origin = drafts.owned(project, conversation) | {"session": None} | drafts.stamped(self._session)
            data = drafts.adopted(path, data, origin, self._masker)
        self._notebook.write(path, data)
        return path

    def _owner(self, is_global: bool) -> tuple[str | None, Conversation | None]:
        scope = self._scope
        if scope.conversation:
            if is_global:
                raise BadRequest("A note made in a conversation stays in it", "Leave out is_global")
            return None, scope.conversation
        if is_global:
            return None, None
        project = scope.project
        # Where projects are kept apart, a folder that is not yet one must not write to them all.
        if scope.is_kept_apart:
            project = project or scope.folder
        if scope.is_in_excluded_folder:
            raise BadRequest(
                "The user keeps this folder out of threadkeep", "Save nothing about it, or ask the user"
            )
        return project, None

    def _own(self, name: str) -> Note:
        path = name if name.startswith(HUB_NOTE_PREFIX) else self._path(name)
        absent = NotFound(
            f"There is no note {path} that you may change", "Use the ref of a hit, or save a new note"
        )
        try:
            # The notebook would take a path that it lacks for a title, among all owners' notes.
            is_on_hub = path.startswith(HUB_NOTE_PREFIX)
            note = self._notebook.read(path) if is_on_hub else load_note(self._scope.settings, path)
        except Unreachable:
            raise
        except ThreadkeepError as error:
            raise absent from error
        if not is_own(self._scope, note):
            raise absent
        return note

    def _path(self, name: str) -> str:
        with looking_up(self._scope.settings) as lookup:
            return path_within(lookup, self._scope, name, partial(is_own, self._scope))


def _owner_of(note: Note) -> str:
    return "this conversation" if note.conversation else note.project or "every project"


def _receipt(verb: str, note: Note) -> str:
    return f"{verb} {note.ref} (version {note.version}) for {_owner_of(note)}."
