"""The hub's HTTP protocol, which its server and its client share.

Every request has `Authorization: Bearer TOKEN`, and every route is under `/api/v1`. Bodies are JSON, and
times count milliseconds from the epoch. Every write may be repeated, and is durable before its reply.
Unknown fields are ignored, so adding one needs no new `VERSION`.

    GET    /me                                  -> Me
    GET    /held                                -> Holdings
    POST   /push         Batch                  -> Receipt
    POST   /tombstones   PackedTombstones       -> PackedTombstones, all of this user's
    GET    /projects                            -> ProjectList
    DELETE /projects?project=KEY                -> ProjectList, without the user's copy of that one
    POST   /shares       Share                  -> ProjectList
    GET    /note?ref=REF                        -> StoredNote
    GET    /checkpoint?session=NAME             -> PushedCheckpoint, that session's latest
    PUT    /note?ref=REF NoteReplacement        -> StoredNote, or 409 if `base` is not its version
    GET    /work/held                           -> WorkHoldings
    POST   /work         WorkBatch              -> Receipt
    GET    /work?kind=                          -> FoundWork, the latest first
    POST   /earlier      Prompt                 -> Recollection

    GET    /search?q=    and the rest of what `threadkeep serve` takes, with the same replies
    GET    /sessions
    GET    /show?ref=
    GET    /handoff?session=

In those four, hits and sessions have `author`, `machine` and `repository`, and `project` is the folder
on the machine that pushed. The filter `project` takes a key, a name or a folder. `search` and `sessions`
also take `conversations=no`, which leaves out every session that has a `peer`, and `home=KEY`,
which leaves only that project and what belongs to none. They refuse `branch` and `model`.
Repeat a filter only if `Me` says that the hub takes it: an older one silently heeds only the last value.

`/work` and `/earlier` exist if `Me` says that the hub `takes_work`. `work_wire` has their bodies.
`GET /work` takes `conversations`, `limit`, `since` and `until` as times, `project=KEY`, and either `name`,
which may be repeated, or `like`, a run of a name's words.

A failure is a `Failure`, with the status 400, 401 (the token), 403 (its scope), 404 (also for whatever
is private to someone else), 409 (ambiguous, or a conflict), 413, 429 (with Retry-After) or 503.
"""

from collections.abc import Iterable
from datetime import datetime
from functools import cache, reduce
from operator import or_
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from msgspec import NODEFAULT, UNSET, Meta, Struct, UnsetType, defstruct, field, structs

from threadkeep.archive.tombstones import model
from threadkeep.archive.tombstones.texts import UNMISTAKABLE, Spelling, Text
from threadkeep.base.model import HUB_NOTE_PREFIX, Json, Relation, Role, SessionKey

VERSION = 1
TOMBSTONE_FORMAT = 2
PREFIX = "/api/v1"
LAST_TIME = 253_402_000_000_000  # In the year 9999, past which there is no date to show.

# What a hub takes in one request, unless `Me` says otherwise.
BATCH_BYTES = 8 << 20
BATCH_MESSAGES = 2000

digest = model.name_digest

Ref = Annotated[str, Meta(pattern=r"\Am[0-7][0-9a-f]{15}\Z")]
Time = Annotated[int, Meta(ge=0, le=1 << 62)]
Count = Annotated[int, Meta(ge=0, lt=1 << 31)]


class Me(Struct):
    user: str
    teams: list[str] = []
    version: int = VERSION
    batch_bytes: int = BATCH_BYTES
    batch_messages: int = BATCH_MESSAGES
    takes_repeated_filters: bool = False
    takes_work: bool = False


class Project(Struct, frozen=True):
    """A `repository`'s remote, such as "github.com/acme/shop", and its `folder` on this machine."""

    folder: str | None = None
    repository: str | None = None

    @classmethod
    def with_key(cls, key: str) -> "Project":
        return cls(folder=key) if key.startswith("/") else cls(repository=key or None)

    @property
    def key(self) -> str:
        """What makes two of a user's projects one. It is empty for what belongs to no project."""
        return self.repository or self.folder or ""

    @property
    def names(self) -> set[str]:
        """Both that a tombstone may have, as a machine may not know the repository."""
        return {self.key, self.folder or self.key}


class PushedMessage(Struct, omit_defaults=True):
    """A masked message. They read by `time`, then `number`. A tool's call and result share an `anchor`.

    `prose` numbers a session's messages from 1, passing over the tools', for which it is 0.
    """

    ref: Ref
    role: Role
    time: Time
    text: str
    number: Count
    prose: Count = 0
    anchor: Annotated[int, Meta(ge=0, le=(1 << 63) - 1)] = 0
    label: str = ""
    kind: Literal["message", "checkpoint"] = "message"
    failed: bool = False
    files: list[str] = []


class PushedCheckpoint(Struct):
    """A masked checkpoint, stored once for each `digest`. Its words also arrive as messages.

    It replaces another of the same `time`, which is the same one before a secret was known as one.
    """

    digest: str
    time: Time
    messages: list[Json]


class PushedSession(Struct, omit_defaults=True):
    """A session with its edge, and some of its messages. A long one spans batches.

    It is stored once for each user, client and id, and a message once for each ref. The description with
    the later `updated` wins, but a project with a repository is never replaced by one without.
    `retired` messages are removed before any are added, so a message in both lists is replaced.
    `origin` is the session that inherited turns are credited to. A session with a `peer` is never shared.
    """

    client: str
    id: str
    project: Project
    started: Time
    updated: Time
    title: str | None = None
    agent: str | None = None
    key: str | None = None
    cwd: str | None = None
    channel: str | None = None
    peer: str | None = None
    relation: Relation = "root"
    parent: SessionKey | None = None
    origin: SessionKey | None = field(default=None, name="elder")
    depth: Count = 0
    messages: list[PushedMessage] = []
    retired: list[Ref] = []
    checkpoints: list[PushedCheckpoint] = []

    @property
    def session_key(self) -> SessionKey:
        return SessionKey(self.client, self.id)


class PushedNote(Struct):
    """The user's own note: its whole file, masked, or None to delete it.

    It is written only if the hub has nothing at `path`, or the version `base`. The same text is no conflict.
    A version is `notes.note.version_of` the text in UTF-8, before the hub masks any more of it.
    `secrets` are spans of the hub's text, in bytes. What they hold is masked in the note's history.
    """

    path: str
    project: Project
    time: Time
    text: str | None
    base: str | None = None
    secrets: list[tuple[Count, Count]] = []

    @classmethod
    def deletion(cls, path: str, base: str) -> "PushedNote":
        return cls(path=path, project=Project(), time=0, text=None, base=base)


class Batch(Struct, omit_defaults=True):
    """What one request pushes. It is stored in one transaction, less what the user's tombstones cover."""

    machine: str
    sessions: list[PushedSession] = []
    notes: list[PushedNote] = []


class Receipt(Struct):
    """What became of a batch: new messages `stored`, forgotten ones `refused`, and notes' `conflicts`."""

    stored: int = 0
    refused: int = 0
    conflicts: list[str] = []


class Holdings(Struct):
    """The user's own: messages in each `client:id`, and the version at each note's path.

    A machine sends again what it sent before if the hub has less, as after restoring a backup.
    That is not so for `deleted_notes`, which says when the user deleted one, by its path's `digest`.
    """

    sessions: dict[str, int] = {}
    notes: dict[str, str] = {}
    deleted_notes: dict[str, int] | UnsetType = UNSET


class PackedTombstones(Struct, omit_defaults=True):
    """What one user has forgotten. It is gone from the hub before the reply, and refused from then on.

    A session takes its sub-agents along, and the notes made in it. Their keys join `sessions`.
    A message that holds one of the `words` or `texts` is removed, since machines send it again, cleaned.
    Everywhere else, a text is replaced. `periods` take the messages, checkpoints and notes in them.
    `projects` and `notes` map the `digest` of a key or a path to a time, and take what began before then.
    `cuts` are periods that hold for one session each, named by its client and id.

    From `format` 2 on, a text is in `words`, since format 1 would erase it from within words and keys.
    `causes` and `versions` are by identity, as `tombstones.model` has them. A hub's reply has only what
    is in force.
    """

    sessions: list[SessionKey] = []
    texts: list[Spelling] = []
    periods: list[tuple[Time, Time]] = []
    projects: dict[str, Time] = {}
    notes: dict[str, Time] = {}
    cuts: list[tuple[str, str, Time, Time]] = []
    words: list[Text] = []
    causes: dict[str, str] = {}
    versions: dict[str, Count] = {}
    format: int = 1

    @classmethod
    def of(cls, tombstones: model.Tombstones) -> "PackedTombstones":
        def values(kind: model.Kind) -> list[tuple[Json, ...]]:
            return [item.value for item in tombstones.only(kind)]

        return cls(
            sessions=sorted(tombstones.sessions),
            texts=[Spelling(*value) for value in values("text")],
            periods=[(max(since, 0), until) for since, until in values("period") if until >= 0],
            projects=dict(sorted(values("project"))),
            notes=dict(sorted(values("note"))),
            cuts=[
                (client, id, max(since, 0), until) for client, id, since, until in values("cut") if until >= 0
            ],
            words=[Text(*value) for value in values("words")],
            causes={item.identity: item.cause for item in tombstones.items if item.cause},
            versions=dict(tombstones.versions),
            format=TOMBSTONE_FORMAT,
        )

    def unpacked(self) -> model.Tombstones:
        kinds: dict[model.Kind, Iterable[tuple[Json, ...]]] = {
            "project": self.projects.items(),
            "session": self.sessions,
            "text": self.texts,
            "words": self.words,
            "period": self.periods,
            "cut": self.cuts,
            "note": self.notes.items(),
        }
        items = (model.Tombstone(kind, tuple(value)) for kind, values in kinds.items() for value in values)
        caused = (item._replace(cause=self.causes.get(item.identity)) for item in items)
        return model.Tombstones(caused, self.versions)

    def for_format_1(self) -> "PackedTombstones":
        """These without the short texts, with which that release would destroy whole records."""
        return structs.replace(self, texts=[text for text in self.texts if text.length >= UNMISTAKABLE])


class HeldProject(Struct):
    """A project that the user owns, or that is shared with one of their teams."""

    key: str
    owner: str
    sessions: int = 0
    teams: list[str] = []
    usage_teams: list[str] = []


class ProjectList(Struct):
    projects: list[HeldProject] = []


class Share(Struct):
    """A request to share a project, named by the key of one of the user's own, or to stop.

    `usage` is whether the team also sees its tokens and their cost. None leaves that as it is, at first off.
    """

    project: str
    team: str
    shared: bool = True
    usage: bool | None = None


class StoredNote(Struct):
    """`earlier` has the versions that its latest edits have replaced, in the reply to a GET."""

    ref: str
    author: str
    project: Project
    time: Time
    text: str
    version: str
    earlier: list[str] = []


class NoteReplacement(Struct):
    """The whole new file. Whoever may read a note may edit it."""

    text: str
    base: str


class Error(Struct):
    cause: str
    remedy: str


class Failure(Struct):
    error: Error


@cache
def json_type(hint: Any, is_complete: bool = False) -> Any:
    """A type as `to_json` gives it, for msgspec, which would take each named tuple in it for an array.

    If it `is_complete`, even the fields with a default are required.
    """
    if hint is datetime:
        return Annotated[datetime, Meta(tz=True)]
    if hasattr(hint, "_fields"):
        defaults = {} if is_complete else hint._field_defaults
        fields = [
            (name, json_type(inner, is_complete), defaults.get(name, NODEFAULT))
            for name, inner in get_type_hints(hint).items()
        ]
        return defstruct(hint.__name__.removesuffix("Reply"), fields)
    if (origin := get_origin(hint)) in (None, Literal):
        return hint
    arguments = tuple(json_type(inner, is_complete) for inner in get_args(hint))
    return reduce(or_, arguments) if origin in (Union, UnionType) else origin[arguments]


def covers_session(tombstones: model.Tombstones, key: SessionKey, project: Project, started: int) -> bool:
    """A session that was lifted by name is no longer covered by its project."""
    with_project = bool(tombstones.project_identity(project.names, started))
    return key in tombstones.sessions or (with_project and not tombstones.is_lifted(f"session:{key}"))


def covers_note(
    tombstones: model.Tombstones, path: str, origin: str | None, project: Project, began: int
) -> bool:
    is_named = tombstones.covers_note(path, origin, began) or tombstones.covers(began)
    return is_named or bool(tombstones.project_identity(project.names, began))


def session_digest(key: SessionKey) -> str:
    return digest(str(key))


def note_ref(author: str, path: str) -> str:
    """A note's ref on the hub, such as `note:@ada/projects/shop/redis.md`. No local note has one."""
    return f"{HUB_NOTE_PREFIX}{author}{path}"
