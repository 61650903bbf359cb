"""What a note's file means. Versions 0.1 and 0.2 of the format read alike, and nothing is refused."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from threadkeep.base.model import NOTE_PREFIX, Json
from threadkeep.fs.paths import expand
from threadkeep.notes import front_matter
from threadkeep.notes.paths import CONVERSATIONS, Conversation, resolve

NO_FRONT_MATTER = "It has no front matter"

# An owner that cannot be read must not make a note everyone's.
_NOBODY: Conversation = ("unknown", None, "unknown")


class Note(NamedTuple):
    """A note as it is on disk, secrets included. With no project and no conversation it is global.

    `text` is all that should be searchable. `version` changes with the file's bytes. `fields` is the
    whole front matter, and `fault` says why that could not be read, if so.
    """

    path: str
    title: str
    body: str
    text: str
    time: datetime
    project: str | None
    conversation: Conversation | None
    session: str | None
    supersedes: tuple[str, ...]
    is_deprecated: bool
    version: str
    type: str | None
    description: str | None
    tags: tuple[str, ...]
    fields: dict[str, Json]
    fault: str | None

    @property
    def ref(self) -> str:
        return NOTE_PREFIX + self.path

    @property
    def repository(self) -> str | None:
        """The remote that its project had when it was written, by which it follows that to other folders."""
        return _text(self.fields.get("project_remote")) if self.project else None

    @property
    def is_pinned(self) -> bool:
        """Whether each new session is to get it whole."""
        return (_text(self.fields.get("pinned")) or "").lower() in ("true", "yes", "on")

    @property
    def is_stale(self) -> bool:
        expiry = moment(self.fields.get("stale_after"))
        return expiry is not None and expiry <= datetime.now(UTC)


def version_of(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()[:16]


def parse_note(
    path: str, data: bytes, modified: float, home: str, parsed: Mapping[str, dict[str, Json]] = {}
) -> Note:
    """`parsed` has front matter that is known already, by the version of its note."""
    whole = front_matter.clean_text(data)
    fields, body, fault = _read(whole, parsed.get(version := version_of(data)))
    title, description = _text(fields.get("title")), _text(fields.get("description"))
    tags = _texts(fields.get("tags"))
    if isinstance(fields.get("tags"), str):
        tags = _texts(fields["tags"].split(","))
    name = posixpath.basename(path).removesuffix(".md").replace("-", " ").replace("_", " ")
    heading = [part for part in (title or name, description) if part and not _opens_with(body, part)]
    replaced = (resolve(each.removeprefix(NOTE_PREFIX), path) for each in _texts(fields.get("supersedes")))
    return Note(
        path=path,
        title=title or name,
        body=body,
        text=whole if fault else "\n".join(filter(None, (*heading, body, " ".join(tags)))),
        time=_time(fields, modified),
        project=_project(fields.get("project"), home),
        conversation=_conversation(fields.get("conversation"), path),
        session=_text(fields.get("session")),
        supersedes=tuple(each for each in replaced if each and each != path),
        is_deprecated=(_text(fields.get("status")) or "").lower() == "deprecated" or "deprecated" in tags,
        version=version,
        type=_text(fields.get("type")),
        description=description,
        tags=tags,
        fields=fields,
        fault=fault,
    )


def moment(value: Json) -> datetime | None:
    """The time that an ISO 8601 text names, or None. One without an offset is taken as UTC."""
    with suppress(TypeError, ValueError, OverflowError):
        found = datetime.fromisoformat(value)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    return None


def _read(whole: str, known: dict[str, Json] | None) -> tuple[dict[str, Json], str, str | None]:
    head, body = front_matter.split(whole)
    if head is None:
        return {}, whole.strip("\n"), NO_FRONT_MATTER
    try:
        if not body and front_matter.is_unclosed(whole):
            raise front_matter.BadFrontMatter("it has no closing ---")
        return known or front_matter.parse(head), body.strip("\n"), None
    except front_matter.BadFrontMatter as error:
        return front_matter.salvage(head), whole.strip("\n"), f"Its front matter is not valid YAML: {error}"


def _opens_with(body: str, line: str) -> bool:
    """Whether the body starts with this line, which would then show twice in every snippet."""
    opening, line = body[:2000].lstrip("#>*- \t"), line.rstrip("…")
    return opening.startswith(line) and not opening[len(line) : len(line) + 1].strip()


def _text(value: Json) -> str | None:
    return (value.strip() or None) if isinstance(value, str) else None


def _texts(value: Json) -> tuple[str, ...]:
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))


def _time(fields: dict[str, Json], modified: float) -> datetime:
    generated = fields.get("generated")
    stated = moment(generated.get("at")) if isinstance(generated, dict) else None
    return stated or moment(fields.get("timestamp")) or datetime.fromtimestamp(modified, UTC)


def _project(value: Json, home: str) -> str | None:
    if not (project := _text(value)):
        return "unknown" if value else None
    return expand(project, home) if project.startswith(("/", "~/")) else project


def _conversation(value: Json, path: str) -> Conversation | None:
    if isinstance(value, dict):
        client, channel, peer = (value.get(name) for name in ("client", "channel", "peer"))
        if isinstance(client, str) and isinstance(peer, str) and isinstance(channel, str | None):
            return client, channel, peer
    is_filed_as_one = path.startswith(f"{CONVERSATIONS}/") and path.count("/") > 2
    return _NOBODY if value or is_filed_as_one else None
