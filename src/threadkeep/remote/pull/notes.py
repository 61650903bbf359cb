"""Merging the host's notes. One that changed on both machines is reported, and neither is overwritten."""

import os
from contextlib import suppress

from threadkeep.archive.tombstones.model import Tombstones, name_digest
from threadkeep.base.errors import BadRequest, NotFound, ThreadkeepError
from threadkeep.base.model import Results
from threadkeep.notes import drafts
from threadkeep.notes.note import Note, parse_note
from threadkeep.notes.scrubbing import without_texts
from threadkeep.remote.pull.frames import NoteFile, OfferedNote
from threadkeep.remote.replica import Marks, Replica

_MARK = "note "


def gist(note: Note) -> str:
    """The same for two copies that differ only in where their project is."""
    fields = sorted(
        f"{name}: {value}" for name, value in note.fields.items() if name not in ("project", "project_remote")
    )
    return name_digest(f"{note.body}\0{fields}")


class NoteMerger:
    """A note's mark is the gist that the host had when the two last agreed."""

    def __init__(self, replica: Replica, marks: Marks, host: str, tombstones: Tombstones) -> None:
        self._replica, self._marks, self._host, self._tombstones = replica, marks, host, tombstones
        self._notebook = replica.notebook
        self._wanted: dict[str, tuple[OfferedNote, str | None]] = {}
        self.merged: Results[str] = Results()

    def wish(self, offered: list[OfferedNote]) -> list[str]:
        agreed, level = self._marks.under(_MARK), {}
        for listed in offered:
            name = name_digest(listed.path)
            is_forgotten = self._tombstones.covers_note(listed.path, listed.session, listed.time)
            if is_forgotten or agreed.get(name) == listed.gist:
                continue
            try:
                ours = self._notebook.read(listed.path)
            except NotFound:
                self._wanted[listed.path] = listed, None
            except ThreadkeepError as error:
                self.merged.warnings.append(str(error))
            else:
                if gist(ours) == listed.gist:
                    level[_MARK + name] = listed.gist
                elif gist(ours) == agreed.get(name):
                    self._wanted[listed.path] = listed, ours.version
                else:
                    self.merged.warnings.append(
                        f"{ours.ref} differs here and on {self._host}, and both are kept as they are."
                        " Make them the same, or delete the one to give up."
                    )
        self._marks.save(level)
        return list(self._wanted)

    def take(self, file: NoteFile) -> None:
        if file.path not in self._wanted:
            return
        listed, version = self._wanted[file.path]
        data, settings = without_texts(file.data, self._tombstones.texts), self._replica.settings
        note = parse_note(file.path, data, 0, settings.home)
        if note.project != listed.place.project and note.type:
            with suppress(BadRequest):
                data = drafts.revised(note, data, {"project": listed.place.project})
        try:
            self._notebook.write(file.path, data, version)
        except ThreadkeepError as error:
            self.merged.warnings.append(str(error))
            return
        # A note that states no time has its file's.
        os.utime(settings.notes_dir + file.path, ns=(listed.time * 1_000_000,) * 2, follow_symlinks=False)
        self._marks.save({_MARK + name_digest(file.path): listed.gist})
        self.merged.append(file.path)
