"""A checkpoint from an agent with no disk, as the session that a machine would have pushed."""

import msgspec

from threadkeep.agents import OWN_CLIENT
from threadkeep.archive.messages import anchor_digest, digest, make_ref, ref_text
from threadkeep.base.errors import BadRequest
from threadkeep.base.masking import Masker
from threadkeep.base.model import Json, now_milliseconds
from threadkeep.derive.own_records import CHECKPOINT
from threadkeep.derive.reading import read_record
from threadkeep.formats.summary import Summary
from threadkeep.notes.markdown import first_line
from threadkeep.remote import wire

_ID_LENGTH = 16 << 10
_TITLE_LENGTH = 80


def as_session(name: str, saved: list[Json], project: wire.Project, masker: Masker) -> wire.PushedSession:
    """A checkpoint as a session. Its refs stand for the words alone, as a later one repeats its messages."""
    if not name or len(name) > _ID_LENGTH:
        raise BadRequest("Checkpoint session ID is required", "Give an id of 1 to 16,384 characters")
    now, summary, seed = now_milliseconds(), Summary(name, {}), digest(f"{OWN_CLIENT}:{name}")
    messages: dict[str, wire.PushedMessage] = {}
    prose = 0
    for record in saved:
        reading = read_record(OWN_CLIENT, CHECKPOINT, {"message": record}, summary)
        for turn in reading.turns:
            text = masker.mask(turn.text)
            if text and (ref := ref_text(make_ref(seed, f"{turn.role} {text}".encode(), 0))) not in messages:
                prose += turn.role != "tool"
                messages[ref] = wire.PushedMessage(
                    ref=ref,
                    role=turn.role,
                    time=turn.time or now,
                    text=text,
                    number=len(messages),
                    prose=0 if turn.role == "tool" else prose,
                    anchor=anchor_digest(turn.anchor),
                    label=str(turn.label),
                    kind="checkpoint",
                    failed=turn.failed,
                    files=list(map(masker.mask, reading.files)),
                )
    masked = masker.mask_json(saved)
    prompts = (first_line(one.text, _TITLE_LENGTH, masker) for one in messages.values() if one.role == "user")
    return wire.PushedSession(
        client=OWN_CLIENT,
        id=name,
        project=project,
        started=min((message.time for message in messages.values()), default=now),
        updated=now,
        title=next(prompts, None),
        messages=list(messages.values()),
        checkpoints=[wire.PushedCheckpoint(f"{digest(msgspec.json.encode(masked)):x}", now, masked)],
    )
