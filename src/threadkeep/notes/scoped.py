"""The notes as one agent may write them. What it may not change answers as if it did not exist."""

from collections.abc import Sequence

from threadkeep.access.scope import Scope, place_of_note
from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError, Unreachable
from threadkeep.base.masking import MASK, Masker
from threadkeep.base.model import HUB_NOTE_PREFIX
from threadkeep.fs.paths import is_within
from threadkeep.notes import drafts
from threadkeep.notes.note import Note
from threadkeep.notes.notebook import Notebook
from threadkeep.notes.paths import CONVERSATIONS, PROJECTS, Conversation, file_path, home_folder, note_path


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
        note = self._notebook.add(
            content,
            title,
            tags=tags,
            type=type,
            project=project,
            conversation=conversation,
            session=self._session,
            supersedes=[note.path for note in older],
        )
        return self._receipt("Saved", note) + "".join(f" It supersedes {note.ref}." for note in older)

    def edit(self, name: str, version: str, content: str, title: str | None, tags: Sequence[str]) -> str:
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
        return self._receipt("Changed", note)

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
        path, scope = name if name.startswith(HUB_NOTE_PREFIX) else note_path(name), self._scope
        absent = NotFound(
            f"There is no note {path} that you may change", "Use the ref of a hit, or save a new note"
        )
        try:
            note = self._notebook.read(path)
        except Unreachable:
            raise
        except ThreadkeepError as error:
            raise absent from error
        if scope.conversation or note.conversation:
            is_own = note.conversation == scope.conversation
        else:
            place = place_of_note(note.project, None, note.repository)
            is_own = note.project is None or (scope.is_own(place) and scope.admits(place))
        if not is_own:
            raise absent
        return note

    def _receipt(self, verb: str, note: Note) -> str:
        owner = "this conversation" if note.conversation else note.project or "every project"
        return f"{verb} {note.ref} (version {note.version}) for {owner}."
