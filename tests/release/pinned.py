"""Laying out what `make.py` pinned, in a scratch folder."""

import json
import shlex
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

RELEASE = Path(__file__).with_name("0.1.0")
# The home that the pinned files name. It existed only while they were made.
HOME = "/home/pinned"
SHOP = f"{HOME}/shop"
STORE = f"{HOME}/.local/share/threadkeep"
# In place of ssh, a shell that runs the command in the folder that is given as the host.
SSH = shlex.join(["/bin/sh", "-c", 'export HOME="$HOME/$1"; unset THREADKEEP_HOME; eval "$2"', "ssh"])

_DESCRIBING = (
    "title", "agent", "key", "cwd", "project", "repository", "path", "machine", "relation", "parent", "depth",
    "channel", "peer",
)  # fmt: skip


def load(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


def unpack(archive, top, folder):
    """Unpack one top folder of a pinned archive as `folder`, with its files' times."""
    with tarfile.open(RELEASE / f"{archive}.tar.xz") as tar:
        members = [member for member in tar if member.name.startswith(f"{top}/")]
        assert members, f"{archive} has no {top}"
        for member in members:
            member.name = member.name.removeprefix(f"{top}/")
        Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
        tar.extractall(folder, members, filter="tar")
    return folder


def released_sql(store, query, *values):
    """Query the archive itself. It is in the release's format until today's code opens it."""
    with closing(sqlite3.connect(store / "archive.sqlite", isolation_level=None)) as db:
        return db.execute(query, values).fetchall()


def lay_out_damaged(home, store, damage="all"):
    """Put a store that the release damaged at `store`, and the agents' files at `home`.

    `damage` is "text", "period", "expiry" or "all"; `make.py` has the commands. The store takes the files
    for ones that it has read and that have not changed since, as it would on the user's machine.

    Returns `made_at` in milliseconds, and `sessions` as they were before the damage.
    """
    unpack("damaged", "home", home)
    unpack("damaged", damage, store)
    for number, old in released_sql(store, "SELECT id, path FROM sources"):
        path = Path(old.decode().replace(STORE, str(store)).replace(HOME, str(home)))
        status = path.stat()
        signature = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        query = "UPDATE sources SET path = ?, signature = ? WHERE id = ?"
        released_sql(store, query, bytes(path), signature, number)
    return load("damaged")


def described(memory):
    """Every session by `client:id`: its description, and each message as ref, role, label, time and text."""
    return {
        f"{session.client}:{session.id}": {
            "about": {name: getattr(session, name) for name in _DESCRIBING},
            "messages": [
                [message.ref, message.role, message.label, message.time.isoformat(), message.text]
                for message in memory.show(f"{session.client}:{session.id}").messages
            ],
        }
        for session in sorted(memory.sessions(), key=lambda session: (session.client, session.id))
    }


def observed_keys(store):
    """The keys of each client's `observed` records."""
    import zstandard

    keys = {}
    query = "SELECT client, data FROM chunks JOIN sessions ON sessions.id = session WHERE kind = 'observed'"
    for client, data in released_sql(store, query):
        for record in zstandard.decompress(data).splitlines():
            keys.setdefault(client, set()).update(json.loads(record))
    return {client: sorted(keys[client]) for client in sorted(keys)}
