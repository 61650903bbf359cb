"""Pins the release that this interpreter has installed, in a folder named after its version.

Run it by hand, as root. It needs an empty /home, so that no path of this machine gets into the files:

  unshare --mount sh -c 'mount -t tmpfs tmpfs /home &&
    env -i PYTHONPATH=tests:tests/support "$0" -m release.make' PYTHON

With `--surface` it keeps the stores and the hub's dump, and takes only the snapshot of the surface again.
"""

import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import time
import tomllib
from pathlib import Path

from agents import Claude
from helpers import Command
from hub_fixtures import new_database, own_server, running
from hub_servers import Postgres

import threadkeep
from release import history, pinned, surface
from threadkeep import Memory

HOME = Path(pinned.HOME)
STORE = Path(pinned.STORE)
ENV = {"HOME": str(HOME), "TZ": "UTC", "THREADKEEP_MACHINE_NAME": "laptop", "THREADKEEP_MIN_FREE_MB": "0"}

_A_YEAR_AHEAD = """
import time
real, ahead = time.time_ns, 365 * 86_400 * 10**9
time.time_ns = lambda: real() + ahead
time.time = lambda: time.time_ns() / 1e9
from threadkeep import Memory
with Memory.open() as memory:
    memory.sync()
"""

cli = Command(ENV, HOME)


def main():
    if any(HOME.parent.iterdir()):
        sys.exit(__doc__)
    if threadkeep.__version__ != pinned.RELEASE.name:
        sys.exit(f"This is threadkeep {threadkeep.__version__}. Set RELEASE in pinned.py to match.")
    pinned.RELEASE.mkdir(exist_ok=True)
    with own_server(Postgres) as postgres:
        if "--surface" not in sys.argv:
            pin_store_and_hub(postgres)
            pin_damaged_stores()
        pin_setup()
        pin_surface(postgres)


def pin_store_and_hub(postgres):
    start_afresh()
    history.write_agents(HOME)
    history.write_what_is_forgotten(HOME)
    history.write_exports(HOME)
    cli("sync", THREADKEEP_RETENTION_DAYS="3650")
    observed = pinned.observed_keys(STORE)
    pull_from_another_machine()
    for export in sorted((HOME / "exports").iterdir()):
        cli("import", export)
    with Memory.open(env=ENV) as memory:
        write_own_agents(memory)
        write_notes(memory)
    write_through_hooks()

    with running(HOME.with_name("hub"), new_database(postgres)) as hub:
        teams = {"ada": ["--team", "backend"], "bob": ["--team", "backend"], "eve": []}
        tokens = {name: hub.cli("hub", "add-user", name, *teams[name]).stdout.strip() for name in teams}
        cli("hub", "login", hub.url, "--token", tokens["ada"])
        cli("hub", "push", "--all", "--conversations")
        cli("hub", "share", "shop", "--team", "backend")
        cli("forget", "gone-session", "--yes")
        cli("forget", "--project", HOME / "secret", "--yes")
        cli("forget", "--text", history.FORGOTTEN_TEXT, "--yes")
        cli("forget", "--since", "2026-02-10", "--until", "2026-02-10", "--yes")
        cli("hub", "push")
        cli("hub", "logout")
    dump = [postgres.programs() / "pg_dump", "--no-owner", "--no-privileges", hub.database_url]
    text = subprocess.run(dump, env={}, check=True, capture_output=True, text=True).stdout
    # Older releases of psql do not know these two commands.
    write("hub.sql", re.sub(r"(?m)^\\(un)?restrict .*\n", "", text))

    with Memory.open(env=ENV) as memory:
        assert memory.check() == []
        sessions = pinned.described(memory)
    write_json("sessions", sessions)
    write_json("observed", {"by a sync": observed, "in the store": pinned.observed_keys(STORE)})
    write_json("hub", {"url": hub.url, "tokens": tokens})
    shutil.move(STORE, store := HOME.with_name("store"))
    pack("store", {"home": HOME, "store": store})


def pull_from_another_machine():
    Claude(HOME / "devbox", id="pulled", cwd="/srv/billing").user("an ibex on another machine")
    # Found on the PATH, because the store would remember a path that is given.
    variables = {"THREADKEEP_SSH_COMMAND": pinned.SSH, "PATH": f"{sys.prefix}/bin:{os.defpath}"}
    cli("pull", "devbox", THREADKEEP_MACHINE_NAME="devbox", **variables)
    shutil.rmtree(HOME / "devbox")


def write_own_agents(memory):
    planner = memory.create_session("planner", cwd=pinned.SHOP)
    coder, spare = planner.spawn("builder"), planner.spawn("spare")
    coder.rename("coder")
    spare.delete()
    planner.append("user", "Plan the carts table", id="turn-1")
    coder.append("assistant", "Added the carts table", id="turn-1", metadata={"tokens": 7})
    read = coder.send("parent", "started")
    planner.inbox(acknowledge=read)
    coder.send("parent", "done", id="mail-1")
    coder.save_checkpoint([{"role": "user", "content": "an earlier wombat"}])
    coder.save_checkpoint([{"role": "user", "content": "a later wombat"}, {"step": 2}])


def write_notes(memory):
    notes = memory.notes
    old = notes.add("Carts live in Redis.", "Use Redis", project=pinned.SHOP)
    notes.add("Redis lost carts on failover.", "No Redis", project=pinned.SHOP, supersedes=[old.ref])
    style = notes.add("Indent with tabs.", "Style", tags=["taste"])
    notes.edit(style.ref, style.version, body="Indent with spaces.")
    notes.delete(notes.add("Deploy on Fridays.", "Fridays").ref)
    notes.add("A quagga in a note.", "Doomed", project=HOME / "secret")


def write_through_hooks():
    """A checkpoint of a transcript that is deleted before any sync, two of messages, and a spawn."""

    def hook(client, event, **fields):
        cli("hook", client, event, input=json.dumps({"cwd": pinned.SHOP, **fields}))

    session = Claude(HOME, id="hooked", cwd=pinned.SHOP).user("only a hook saw this narwhal")
    hook("claude-code", "checkpoint", session_id=session.id, transcript_path=str(session.path))
    session.path.rename(HOME / "hooked.jsonl")
    messages = [{"role": "user", "content": "a plugin handed over this beluga"}]
    hook("opencode", "checkpoint", session_id="root-opencode", messages=messages)
    messages = [{"role": "user", "content": "a guest asked about lemurs"}]
    hook("hermes", "checkpoint", session_id="guest", channel="telegram", peer="42", messages=messages)
    hook("claude-code", "subagent", session_id="root-claude", agent_id="child-claude")
    cli("sync")


def pin_damaged_stores():
    """Each damage alone, since a later one hides an earlier one, and then all three in one store."""
    start_afresh()
    history.write_what_is_damaged(HOME)
    time.sleep(1)  # The signature of a file that has only just changed is not kept.
    with Memory.open(env=ENV) as memory:
        memory.sync()
        write_json("damaged", {"made_at": time.time_ns() // 10**6, "sessions": pinned.described(memory)})
    shutil.move(STORE, sound := HOME.with_name("sound"))
    damages = {
        "text": lambda: cli("forget", "--text", "Sage", "--yes"),
        "period": lambda: cli("forget", "--since", "1h", "--yes"),
        "expiry": lambda: Command(ENV, HOME, sys.executable)(
            "-c", _A_YEAR_AHEAD, THREADKEEP_RETENTION_DAYS="30"
        ),
    }
    folders = {"home": HOME}
    for name in (*damages, "all"):
        shutil.copytree(sound, STORE)
        for damage in damages if name == "all" else [name]:
            damages[damage]()
        folders[name] = Path(shutil.move(STORE, HOME.with_name(name)))
    pack("damaged", folders)


def pin_setup():
    """The commands that agents go on running after an upgrade, until the user runs `setup` again."""
    start_afresh()
    plugins = {
        "opencode": ".config/opencode/threadkeep/launch.mjs",
        "openclaw": ".openclaw/extensions/threadkeep/launch.mjs",
        "pi": ".pi/agent/extensions/threadkeep/launch.mjs",
        "prime-agent": ".prime/agent/extensions/threadkeep/launch.mjs",
        "hermes": ".hermes/plugins/threadkeep/launch.json",
    }
    hooks = {
        "claude-code": ".claude/settings.json",
        "codex": ".codex/hooks.json",
        "gemini-cli": ".gemini/settings.json",
    }
    cli("setup", *hooks, *plugins, "timer", "--yes")

    def read(path):
        text = (HOME / path).read_text()
        if path.endswith(".toml"):
            return tomllib.loads(text)
        return json.loads(text[text.index("{") : text.rindex("}") + 1])

    def launch(entry):
        command = entry["command"] if "args" not in entry else [entry["command"], *entry["args"]]
        return {"command": command, "env": entry.get("env") or entry["environment"]}

    servers = {
        "claude-code": read(".claude.json")["mcpServers"],
        "codex": read(".codex/config.toml")["mcp_servers"],
        "gemini-cli": read(".gemini/settings.json")["mcpServers"],
        "opencode": read(".config/opencode/opencode.json")["mcp"],
        "pi": read(".pi/agent/mcp.json")["mcpServers"],
        "prime-agent": read(".prime/agent/settings.json")["mcpServers"],
    }
    service = (HOME / ".config/systemd/user/threadkeep-sync.service").read_text()
    written = {
        "hooks": {
            client: {event: groups[0]["hooks"][0]["command"] for event, groups in read(path)["hooks"].items()}
            for client, path in hooks.items()
        },
        "plugins": {client: launch(read(path)) for client, path in plugins.items()},
        "servers": {client: launch(entries["threadkeep"]) for client, entries in servers.items()},
        "timer": re.search('ExecStart=/bin/sh -c "(.*)"', service)[1],
    }
    text = json.dumps(written).replace(str(STORE), "{store}")
    write_json("setup", json.loads(re.sub(re.escape(sys.prefix) + r"/bin/python[\d.]*", "{python}", text)))


def pin_surface(postgres):
    # The one private import: no public call lists the settings with their defaults.
    from threadkeep.base.settings import Settings

    write_json("settings", Settings._field_defaults)
    for name, probe in surface.PROBES.items():
        start_afresh()
        write_json(f"surface-{name}", probe(HOME.with_name("scratch"), postgres))


def start_afresh():
    for folder in HOME.parent.iterdir():
        shutil.rmtree(folder)
    HOME.mkdir()


def pack(name, folders):
    def anonymous(member):
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(path := pinned.RELEASE / f"{name}.tar.xz", "w:xz") as tar:
        for top, folder in folders.items():
            tar.add(folder, top, filter=anonymous)
    refuse_own_paths(path.name, lzma.decompress(path.read_bytes()))


def write_json(name, value):
    write(f"{name}.json", _laid_out(value) + "\n")


def _laid_out(value, indent=""):
    """JSON with each list of plain values on one line."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)


def write(name, text):
    refuse_own_paths(name, text.encode())
    (pinned.RELEASE / name).write_text(text)


def refuse_own_paths(name, data):
    for own in (sys.prefix, os.getcwd()):
        assert own.encode() not in data, f"{name} names {own}"


if __name__ == "__main__":
    main()
