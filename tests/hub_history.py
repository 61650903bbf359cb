"""Sessions and notes as a machine pushes them."""

from threadkeep.archive.messages import digest, ref_text
from threadkeep.model import SessionKey
from threadkeep.remote import wire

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
        messages.append(wire.Message(ref=ref, number=number, prose=prose * is_prose, **given))
    fields = {"client": "claude-code", "title": f"About {name}", **fields}
    updated = time + len(said) * apart
    return wire.Session(id=name, project=project, started=time, updated=updated, messages=messages, **fields)


def note(path, body, project=SHOP, base=None, time=MARCH, head=""):
    text = f"---\ntype: Note\ntitle: {path.strip('/').removesuffix('.md')}\n{head}---\n{body}\n"
    return wire.Note(path, project, time, text, base)


def push(user, *items, machine="laptop", status=200):
    sessions = [item for item in items if isinstance(item, wire.Session)]
    notes = [item for item in items if isinstance(item, wire.Note)]
    return user.api("POST", "push", wire.Batch(machine, sessions, notes), status)


def share(user, team, project=SHOP, shared=True, status=200):
    return user.api("POST", "shares", wire.Share(project.key, team, shared), status)


def forget(user, status=200, **tombstones):
    return user.api("POST", "tombstones", wire.Tombstones(**tombstones), status)


def texts(user, name, **values):
    reply = user.get("/api/v1/show", ref=name, **values)
    assert reply.status == 200, reply.text
    return [message["text"] for message in reply.json["messages"]]


def listed(user, **filters):
    return sorted(one["id"] for one in user.get("/api/v1/sessions", **filters).json["sessions"])
