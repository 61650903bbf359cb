"""Probes of the public surface. `make.py` runs them on a release, and the tests on today's code.

A probe takes a scratch folder and a PostgreSQL server, and describes each thing that it finds by up to three
lists: what it `offers`, what it `requires` of a caller, and the `order` of its positional arguments.
"""

import inspect
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from helpers import THREADKEEP, Command, eventually
from hub_fixtures import User, new_database, running
from web_server import serve

import threadkeep
from release import pinned


def breaks(released, today):
    """What would fail for someone who relies on `released`. An addition is no break."""
    found = []
    for name, then in released.items():
        if (now := today.get(name)) is None:
            found.append(f"{name} is gone")
            continue
        offers, order = now.get("offers", ()), now.get("order", [])
        found += [f"{name} lost {fact}" for fact in then.get("offers", ()) if fact not in offers]
        found += [
            f"{name} now requires {fact}"
            for fact in now.get("requires", ())
            if fact not in then.get("requires", ())
        ]
        found += [
            f"{name} moved {argument}"
            for position, argument in enumerate(then.get("order", ()))
            if argument in order and order.index(argument) != position
        ]
    return found


def _entry(offers=(), requires=(), order=()):
    lists = {"offers": sorted(set(offers)), "requires": sorted(set(requires)), "order": list(order)}
    return {name: items for name, items in lists.items() if items}


def _machine(folder, **variables):
    """A command line with an empty home, on a copy of the pinned store."""
    (folder / "home").mkdir(parents=True)
    store = pinned.unpack("store", "store", folder / "store")
    env = {"HOME": str(folder / "home"), "THREADKEEP_HOME": str(store), "TZ": "UTC", "TMPDIR": str(folder)}
    # A loaded machine must not pass for a slow hub.
    return Command(env | {"THREADKEEP_HUB_PATIENCE_MS": "60000"} | variables, folder / "home")


@contextmanager
def restored_hub(folder, postgres):
    """A running hub on the pinned dump, and its users by name."""
    url = new_database(postgres)
    restore = [
        postgres.programs() / "psql",
        "-X1",
        "-vON_ERROR_STOP=1",
        "-f",
        pinned.RELEASE / "hub.sql",
        url,
    ]
    done = subprocess.run(restore, env={}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    with running(folder, url) as hub:
        users = {name: User(hub, token) for name, token in pinned.load("hub")["tokens"].items()}
        eventually(lambda: _is_indexed(users["ada"]))
        yield hub, users


def _is_indexed(user):
    reply = user.get("/api/v1/search", q="importer")
    return reply.status == 200 and reply.json["hits"] and not reply.json["warnings"]


def python(folder, _postgres):
    """The exported names, and the objects that their methods return."""
    classes = {name: getattr(threadkeep, name) for name in threadkeep.__all__}
    found = {}
    with threadkeep.Memory.open(env=_machine(folder).env) as memory:
        returned = {
            "Memory.notes": memory.notes,
            "Memory.notes.read()": memory.notes.read("/style.md"),
            "Memory.notes.versions()[]": memory.notes.versions("/style.md")[0],
            "Memory.notes.check()": memory.notes.check(),
            "Memory.open_session()": memory.open_session("planner"),
            "Memory.handoff()": memory.handoff("root-claude"),
            "Memory.restore()[]": memory.restore("root-claude", to=folder / "restored")[0],
            "Memory.sessions()": memory.sessions(),
            "ThreadkeepError()": threadkeep.ThreadkeepError("cause", "remedy"),
        }
    for name, thing in (classes | returned).items():
        kind = thing if inspect.isclass(thing) else type(thing)
        inherited = {member for base in kind.__mro__ if base.__module__ == "builtins" for member in dir(base)}
        members = {member for member in dir(thing) if member[0] != "_"} - inherited
        members |= {"__enter__", "__exit__"}.intersection(dir(thing))
        bases = [
            base for base in kind.__mro__[1:-1] if base.__module__ == "builtins" or base in classes.values()
        ]
        fields = getattr(thing, "_fields", ())
        offers = [*members, *(f"base {base.__name__}" for base in bases)]
        found[name] = _entry([*offers, *(f"field {place} {field}" for place, field in enumerate(fields))])
        if name in classes and (fields or name in ("Results", "ThreadkeepError")):
            found[f"{name}(...)"] = _signature(thing)
        for member in sorted(members):
            if member[0] != "_" and inspect.isroutine(method := getattr(kind, member, None)):
                found[f"{name}.{member}(...)"] = _signature(method)
    return found


def _signature(function):
    offers, requires = [], []
    parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for position, one in enumerate(parameters):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            offers.append("*" if one.kind is one.VAR_POSITIONAL else "**")
            continue
        if one.kind is not one.KEYWORD_ONLY:
            offers.append(f"argument {position} {one.name}")
        if one.kind is not one.POSITIONAL_ONLY:
            offers.append(f"{one.name}=")
        if one.default is one.empty:
            requires.append(one.name)
    return _entry(offers, requires)


def flags(folder, _postgres):
    """Every command of every program, with its flags and arguments."""
    cli = _machine(folder)
    script = Path(__file__).with_name("parsers.py")
    found = json.loads(Command(cli.env, cli.cwd, sys.executable)("-P", script).stdout)
    return {name: _entry(**lists) for name, lists in found.items()}


def _fields(value, path=""):
    """The path of each field in some JSON, and its type unless it is null."""
    if path:
        yield path
    if isinstance(value, dict):
        # These have data for keys: the parts of a score, and the clients that have files.
        for name, item in () if path.endswith((".why", ".files")) else value.items():
            yield from _fields(item, f"{path}.{name}")
    elif isinstance(value, list):
        yield f"{path}: array"
        for item in value:
            yield from (field for field in _fields(item, f"{path}[]") if not _is_bare(field, path))
    elif value is not None:
        yield f"{path}: { {bool: 'boolean', str: 'string'}.get(type(value), 'number') }"


def _is_bare(field, path):
    """Whether a list has items depends on the day, as with warnings. Only their fields count."""
    return field.partition(":")[0] == f"{path}[]"


# In each group, a command may rely on those before it.
_JSON_COMMANDS = {
    "reading": """
        sync --dry-run
        sync
        search importer --explain
        sessions
        show root-claude
        family
        handoff root-claude
        ask importer
        doctor --deep
        restore root-claude --to restored
        import export.json
        backup copy
        salvage salvaged
        pull elsewhere --threadkeep {threadkeep}
        rebuild
        forget diary --yes
        checkpoint save root-pi
        checkpoint list
        checkpoint read root-pi
        checkpoint verify
        checkpoint prune
        session roster --as planner
        session spawn tester --as planner
        session rename tester checker
        session send coder hello --as planner
        session inbox --as planner
        session delete checker
    """,
    "notes and hub": """
        notes add text --title Added
        notes edit /added.md changed
        notes list
        notes show /style.md
        notes versions /style.md
        notes delete /added.md
        notes restore /added.md
        notes check --all
        notes index
        hub login {url} --token {token}
        hub push --all
        hub status
        hub unshare shop
        hub share shop --team backend
        hub resolve note:/style.md
        hub withdraw diary --yes
        hub logout
        hub users
    """,
}


def json_fields(folder, postgres):
    """What each command prints with `--json`."""
    with restored_hub(folder / "hub", postgres) as (hub, users), ThreadPoolExecutor() as threads:
        values = {"threadkeep": THREADKEEP, "url": hub.url, "token": users["ada"].token}

        def run(group):
            cli, found = _machine(folder / group, THREADKEEP_HUB_DATABASE_URL=hub.database_url), {}
            messages = json.dumps([{"role": "user", "content": "hello"}])
            (cli.cwd / "export.json").write_text(f"{messages}\n{{broken\n")
            cli.env |= {"THREADKEEP_SSH_COMMAND": pinned.SSH, "PATH": os.defpath}
            for line in map(str.strip, _JSON_COMMANDS[group].strip().splitlines()):
                if line.startswith("hub resolve"):
                    _make_conflict(cli, users["ada"])
                words = [word.format(**values) for word in line.split()]
                with cli.start(*words, "--json") as process:
                    output, errors = process.communicate(messages, timeout=120)
                assert process.returncode in (0, 3), f"{line}: {errors}"
                found[line] = _entry(_fields(json.loads(output)))
            return found

        return {line: entry for found in threads.map(run, _JSON_COMMANDS) for line, entry in found.items()}


def _make_conflict(cli, ada):
    there = "note?ref=note:@ada/style.md"
    note = ada.api("GET", there)
    ada.api("PUT", there, {"text": note["text"] + "\nTheirs.\n", "base": note["version"]})
    with threadkeep.Memory.open(env=cli.env) as memory:
        memory.notes.edit("/style.md", memory.notes.read("/style.md").version, body="Mine.")


def tools(folder, _postgres):
    """The MCP tools of each server on stdio."""
    servers = [
        "threadkeep mcp",
        *(f"threadkeep mcp --tools {sets}" for sets in ("core,family", "anolisa", "understory")),
        "threadkeep-anolisa serve",
        "threadkeep-understory",
    ]

    def ask(server):
        cli = _machine(folder / str(servers.index(server)))
        program, *words = server.split()
        (bundle := cli.cwd / "bundle").mkdir()
        env = cli.env | ({"BUNDLE_ROOT": str(bundle)} if program.endswith("understory") else {})
        with Command(env, cli.cwd, Path(THREADKEEP).with_name(program)).stdio(*words) as client:
            return _tools(server, client.tools().values())

    with ThreadPoolExecutor(2) as threads:
        return {name: entry for found in threads.map(ask, servers) for name, entry in found.items()}


def _tools(server, listed):
    found = {}
    for tool in listed:
        schema = tool["inputSchema"]
        found |= _schema(f"{server}: {tool['name']}", schema, schema.get("$defs", {}))
    return found


def _schema(name, schema, definitions):
    """An entry for a JSON schema, and one for each schema within it. A limit is a requirement."""
    options = [
        definitions[option["$ref"].rpartition("/")[2]] if "$ref" in option else option
        for option in schema.get("anyOf") or schema.get("oneOf") or [schema]
    ]
    found, offers, requires = {}, [], []
    for option in options:
        types = option.get("type", "any")
        offers += [f"type {kind}" for kind in ([types] if isinstance(types, str) else types)]
        offers += [f"value {value}" for value in option.get("enum", ())]
        requires += option.get("required", ())
        requires += ["one of its values"] if "enum" in option else []
        requires += ["no other field"] if option.get("additionalProperties") is False else []
        for field, inner in option.get("properties", {}).items():
            found |= _schema(f"{name}.{field}", inner, definitions)
        if isinstance(option.get("items"), dict):
            found |= _schema(f"{name}[]", option["items"], definitions)
    return {name: _entry(offers, requires)} | found


_READING_ROUTES = """
    GET /?q=importer
    GET /timeline
    GET /session?ref=root-claude
    GET /session/message?ref={ref}
    GET /session/handoff?ref=root-claude
    GET /session/export?ref=root-claude
    GET /notes
    GET /api/v1/search?q=importer&limit=5&client=codex&project=shop&file=cart.py&role=user{period}
    GET /api/v1/search?q=importer&session=root-claude&family=root-claude
    GET /api/v1/sessions?limit=5&client=codex&project=shop&file=cart.py{period}
    GET /api/v1/show?ref={ref}&context=1
    GET /api/v1/show?ref=root-claude&offset=1&limit=2
    GET /api/v1/handoff?session=root-claude&tokens=500
"""
_OWN_ROUTES = """
    GET /api/v1/family?session=root-claude
    GET /api/v1/doctor
    GET /api/v1/openapi.json
    GET /api/tree
    GET /api/concept?path=/style.md
    GET /api/search?q=indent
    GET /api/log
    GET /api/types
    GET /api/validate
    GET /api/graph
    GET /api/traces
    GET /api/trace
    GET /api/config
    POST /api/chat
    GET /family
    GET /notes/graph
    GET /notes/log
    GET /notes/check
    GET /note?ref=/style.md
    GET /note/history?ref=/style.md
    GET /note/edit
    POST /note/edit
    POST /note/delete
    POST /note/restore
    POST /session/restore
    GET /checkpoints
    GET /checkpoint
    GET /librarian
    POST /librarian/answer
    GET /librarian/trace
    GET /health
    GET /health/progress
    POST /health/sync
"""
_HUB_ROUTES = """
    GET /healthz
    GET /metrics
    GET /api/v1/search?q=importer&conversations=no&home=example.com/acme/shop
    GET /api/v1/me
    GET /api/v1/held
    GET /api/v1/projects
    GET /api/v1/note?ref=note:@ada/style.md
    GET /api/v1/checkpoint?session=root-opencode
    POST /api/v1/push {{"machine":"desk"}}
    POST /api/v1/tombstones {{}}
    POST /api/v1/shares {{"project":"example.com/acme/shop","team":"backend"}}
    PUT /api/v1/note
    DELETE /api/v1/projects?project=/home/pinned/diary
    GET /projects
    POST /projects/share
    GET /note?ref=note:@ada/style.md
    GET /note/edit?ref=note:@ada/style.md
    POST /note/edit
    GET /sign-in
    POST /sign-in
    POST /sign-out
"""
# Their keys are data, or describe what is probed anyway.
_OPAQUE = ("/api/v1/openapi.json", "/api/v1/held", "/api/v1/tombstones")


def routes(folder, postgres):
    """The routes of `serve` and of the hub, with the fields of their JSON and their MCP tools."""
    with serve(_machine(folder / "own")) as server:
        found = _routes("serve", server, _READING_ROUTES + _OWN_ROUTES)
    with restored_hub(folder / "hub", postgres) as (_, users):
        return found | _routes("hub", users["ada"], _READING_ROUTES + _HUB_ROUTES)


def _routes(name, server, requests):
    """A request that lacks something shows that its route exists, and the shape of its errors."""
    ref = pinned.load("sessions")["claude-code:root-claude"]["messages"][0][0]
    found = _tools(f"{name} POST /mcp", server.rpc("tools/list").json["result"]["tools"])
    for line in filter(None, map(str.strip, requests.splitlines())):
        method, target, *body = line.format(ref=ref, period="&since=2026-03-01&until=2026-03-31").split()
        reply = server.send(method, target, *body)
        offers = ["its route"] if reply.status not in (404, 405) and reply.status < 500 else []
        if reply.status == 200:
            offers.append(kind := reply.headers["Content-Type"].partition(";")[0])
            if kind == "application/json":
                offers += [f".{key}" for key in reply.json] if target in _OPAQUE else _fields(reply.json)
        elif target.startswith("/api/"):
            offers += _fields(reply.json)
        found[f"{name} {line}"] = _entry(offers)
    return found


PROBES = {"python": python, "flags": flags, "json": json_fields, "tools": tools, "routes": routes}
