"""Sessions and notes as a machine pushes them."""

from itertools import accumulate

from threadkeep import BadRequest
from threadkeep.archive.messages import digest, ref_text
from threadkeep.base.model import Hit, Results, SessionKey, to_milliseconds
from threadkeep.remote import wire
from threadkeep.remote.hub.corpus import record

SHOP = wire.Project("/home/dev/shop", "example.com/acme/shop")
DIARY = wire.Project("/home/dev/diary")
MARCH = 1_773_480_000_000  # 2026-03-14T09:20 UTC


def key(name):
    return SessionKey("claude-code", name)


def session(name, *said, project=SHOP, time=MARCH, apart=1000, **fields):
    """Each of `said` is a text, which user and assistant say in turn, or a dict of a message's fields."""
    messages, prose = [], 0
    for number, each in enumerate(said):
        given = {"role": ("user", "assistant")[number % 2], "time": time + number * apart}
        given |= {"text": each} if isinstance(each, str) else each
        prose += (is_prose := given["role"] != "tool")
        ref = ref_text(digest(f"{name} {number} {given['text']}"))
        messages.append(wire.PushedMessage(ref=ref, number=number, prose=prose * is_prose, **given))
    fields = {"client": "claude-code", "title": f"About {name}", **fields}
    updated = time + len(said) * apart
    return wire.PushedSession(
        id=name, project=project, started=time, updated=updated, messages=messages, **fields
    )


def note(path, body, project=SHOP, base=None, time=MARCH, head=""):
    text = f"---\ntype: Note\ntitle: {path.strip('/').removesuffix('.md')}\n{head}---\n{body}\n"
    return wire.PushedNote(path, project, time, text, base)


def push(user, *items, machine="laptop", status=200):
    sessions = [item for item in items if isinstance(item, wire.PushedSession)]
    notes = [item for item in items if isinstance(item, wire.PushedNote)]
    return user.api("POST", "push", wire.Batch(machine, sessions, notes), status)


def share(user, team, project=SHOP, shared=True, status=200):
    return user.api("POST", "shares", wire.Share(project.key, team, shared), status)


def forget(user, status=200, **tombstones):
    return user.api("POST", "tombstones", wire.PackedTombstones(**tombstones), status)


def texts(user, name, **values):
    reply = user.get("/api/v1/show", ref=name, **values)
    assert reply.status == 200, reply.text
    return [message["text"] for message in reply.json["messages"]]


def listed(user, **filters):
    return sorted(one["id"] for one in user.get("/api/v1/sessions", **filters).json["sessions"])


class Mirror:
    """Stands in for a `Memory`: `sync` copies its history to a hub, and `search` asks only the hub."""

    def __init__(self, memory, user):
        self.memory, self.user = memory, user

    def sync(self):
        self.memory.sync()
        sessions = list(map(self._whole, self.memory.sessions()))
        step = wire.BATCH_MESSAGES // max(len(one.messages) for one in sessions)
        for first in range(0, len(sessions), step):
            push(self.user, *sessions[first : first + step])

    def search(self, query, limit=10, **filters):
        reply = self.user.get("/api/v1/search", q=query.encode(errors="replace"), limit=limit, **filters)
        if reply.status == 400:
            raise BadRequest(**reply.json["error"])
        assert reply.status == 200, reply.text
        hits = (record(Hit, hit) for hit in reply.json["hits"])
        return Results(hits, reply.json["warnings"])

    def _whole(self, one):
        said = self.memory.show(f"{one.client}:{one.id}").messages
        turns = accumulate(message.role != "tool" for message in said)
        messages = [
            wire.PushedMessage(
                ref, role, to_milliseconds(time), text, number, turn * (role != "tool"), label=label
            )
            for number, ((ref, role, label, time, text), turn) in enumerate(zip(said, turns, strict=True))
        ]
        times = map(to_milliseconds, (one.started, one.updated))
        return wire.PushedSession(
            one.client, one.id, wire.Project(one.project), *times, one.title, messages=messages
        )
