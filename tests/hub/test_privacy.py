"""Two hubs differ only in what Ada keeps private. Nobody else may be able to tell them apart."""

import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psycopg
import pytest
from hub_fixtures import User, new_database
from hub_history import DIARY, MARCH, SHOP, forget, key, note, push, session, share, texts

from threadkeep.hub.http.app import ROUTES
from threadkeep.hub.store import accounts
from threadkeep.hub.store.database import Database
from threadkeep.notes.note import version_of
from threadkeep.remote import wire, work_wire

SAVED = wire.PushedCheckpoint("d", MARCH, [{"role": "user", "content": "quokka"}])
TOUCH = {"role": "tool", "text": "edit quokka", "files": ["/home/dev/diary/plan.txt"]}
PRIVATE = (
    session("secret", "the quokka plan", "common words", TOUCH, project=DIARY, checkpoints=[SAVED]),
    session("child", "quokka task", project=DIARY, relation="subagent", parent=key("open"), depth=1),
    session("chat", "quokka gossip", peer="mum", channel="signal"),
    note("/secret.md", "quokka note", DIARY),
)
KINDS = ("edit", "fix", "day", "usage")
EARLIER = session(
    "earlier",
    "the wombat burrow collapses nightly",
    "The wombat burrow collapses nightly no more.",
    project=DIARY,
)
PROMPT = work_wire.Prompt("wombat burrow collapses nightly", DIARY.key)
REF, NOTE = PRIVATE[0].messages[0].ref, "note:@ada/secret.md"
DRAFT, DELETED = note("/moved.md", "quokka draft", DIARY), note("/deleted.md", "quokka", DIARY)
MOVED = "note:@ada/moved.md"
NAMES = (REF, "secret", "secr", "About secret", "@ada/secret", "chat", NOTE)
FILTERS = (
    {"project": "diary"},
    {"session": "secret"},
    {"family": "open"},
    {"file": "plan.txt"},
    {"role": "tool"},
)
QUERIES = (
    {"q": "quokka"},
    {"q": "quokak"},
    {"q": "common quokka"},
    *({"q": "quokka"} | one for one in FILTERS),
)
LISTINGS = ({}, {"project": DIARY.key}, {"file": "plan.txt"})

READS = {
    "/api/v1/search": QUERIES,
    "/": QUERIES,
    "/api/v1/sessions": LISTINGS,
    "/timeline": LISTINGS,
    **dict.fromkeys(("/api/v1/show", "/session", "/session/export"), tuple({"ref": name} for name in NAMES)),
    "/session/message": ({"ref": REF},),
    "/session/handoff": ({"ref": "secret"}, {"ref": "open"}),
    "/api/v1/handoff": ({"session": "secret"}, {"session": "open"}),
    "/api/v1/checkpoint": ({"session": "secret"},),
    **dict.fromkeys(
        ("/api/v1/note", "/note", "/note/edit"), tuple({"ref": name} for name in (NOTE, "secret", MOVED))
    ),
    "/api/v1/work": tuple(
        {"kind": kind} | values
        for kind in KINDS
        for values in ({}, {"project": DIARY.key}, {"name": "plan.txt"}, {"like": "plan.txt"}, {"limit": 1})
    ),
    **dict.fromkeys(("/api/v1/work/held", "/api/v1/held", "/api/v1/projects", "/projects", "/notes"), ({},)),
}


def version(sent):
    return version_of(sent.text.encode())


def work(name, *kinds):
    records = [work_wire.WorkRecord(kind, "plan.txt", MARCH, MARCH, {"text": name}) for kind in kinds]
    return work_wire.WorkBatch([work_wire.PushedWork(key(name), [], MARCH, records)])


WRITES = (
    ("POST", "/api/v1/work", "", work("secret", "edit")),
    ("POST", "/api/v1/earlier", "", PROMPT),
    ("POST", "/api/v1/shares", "", wire.Share(DIARY.key, "core")),
    ("DELETE", "/api/v1/projects", f"?project={DIARY.key}", None),
    ("PUT", "/api/v1/note", f"?ref={NOTE}", wire.NoteReplacement("mine now", "0")),
    ("POST", "/api/v1/push", "", wire.Batch("m", [session("secret", "the quokka plan", project=DIARY)])),
    (
        "POST",
        "/api/v1/tombstones",
        "",
        wire.PackedTombstones(sessions=[key("secret")], periods=[(0, MARCH + 10**9)]),
    ),
)
FORMS = (
    ("/projects/share", {"project": DIARY.key, "team": "core", "shared": "yes"}),
    ("/note/edit", {"ref": NOTE, "version": "0", "body": "mine now"}),
    ("/note/edit", {"project": "diary", "title": "secret", "body": "quokka note"}),
    ("/note/mark", {"ref": NOTE, "mark": "retire"}),
    ("/note/restore", {"ref": NOTE, "version": "0", "current": "0"}),
    ("/note/restore", {"ref": MOVED, "version": version(DRAFT), "current": "0"}),
    ("/note/delete", {"ref": NOTE, "version": "0"}),
)
CALLS = (
    ("memory_recall", {"query": "quokka", "all_projects": True}),
    *(("memory_read", {"ref": name}) for name in NAMES),
    ("memory_browse", {"all_projects": True, "subagents": True}),
    ("memory_browse", {"all_projects": True, "what": "notes"}),
    ("memory_browse", {"what": "overview"}),
    ("memory_remember", {"ref": "secret", "retire": True}),
    ("memory_handoff", {"session": "secret"}),
    ("memory_remember", {"content": "mine now", "ref": NOTE, "version": "0"}),
    ("memory_remember", {"content": "mine now", "supersedes": [NOTE]}),
    ("memory_remember", {"content": "quokka note", "title": "secret"}),
    ("memory_checkpoint_save", {"session_id": "secret", "messages": ["x"]}),
)
IMPERSONAL = {("GET", "/api/v1/me"), ("GET", "/sign-in"), ("POST", "/sign-in"), ("POST", "/sign-out")}


def populate(hub, with_private):
    """Those who must learn nothing, by what they are to Ada, and Ada."""
    ada = hub.add_user("ada", "core", "old")
    others = {"teammate": hub.add_user("bob", "core"), "former sharer": hub.add_user("cy", "old")}
    others["stranger"] = hub.add_user("eve")
    push(ada, session("open", "common words in the shop"))
    share(ada, "core")
    for name, user in others.items():
        push(user, session(name, "common quokka", "more common words"))
    # Her usage is private even in a project that she shares.
    ada.api("POST", "work", work("open", "edit", *["usage"] * with_private))
    if with_private:
        push(ada, *PRIVATE, EARLIER, DRAFT, DELETED)
        push(ada, wire.PushedNote.deletion(DELETED.path, version(DELETED)))
        for name in ("secret", "child", "chat"):
            ada.api("POST", "work", work(name, *KINDS))
        ada.api("POST", "shares", wire.Share(DIARY.key, "old", usage=True))
        share(ada, "old", DIARY, shared=False)
    push(ada, note(DRAFT.path, "fit for the shop", base=version(DRAFT)))
    with hub.operating() as db:
        others["Ada's agent in the shop"] = User(hub, accounts.add_token(db, "ada", project=SHOP.key))
    return others | {"nobody": User(hub, "tkh_wrong")}, ada


def reads(user, has_own_scores):
    """The embedded index takes one figure from all users' documents: their mean length."""
    for path, variants in READS.items():
        for values in variants:
            reply = user.get(path, **values)
            text = reply.text if has_own_scores else re.sub(r'"score": ?[\d.]+', "", reply.text)
            yield f"{path} {values}", (reply.status, text)


def steady(reply):
    """Without a new note's version and the random ending of its name."""
    text = f"{reply.headers.get('Location')} {reply.text}"
    return reply.status, re.sub(r"-[0-9a-f]{6}\.md|version [0-9a-f]{16}", "", text)


def acts(user):
    for tool, arguments in CALLS:
        yield f"{tool} {arguments}", steady(user.rpc("tools/call", name=tool, arguments=arguments))
    for path, values in FORMS:
        yield f"{path} {values}", steady(user.post(path, **values))
    for method, path, query, body in WRITES:
        yield f"{method} {path}", user.send(method, path + query, body and msgspec.json.encode(body))[::2]


def test_the_table_has_every_route_and_tool(add_user):
    assert {(method, route.path) for route in ROUTES for method in route.methods - {"HEAD"}} == {
        *(("GET", path) for path in READS),
        *(("POST", path) for path, _ in FORMS),
        *(write[:2] for write in WRITES),
        *IMPERSONAL,
    }
    listed = add_user("ada").rpc("tools/list").json["result"]["tools"]
    assert {tool["name"] for tool in listed} == {tool for tool, _ in CALLS}


def test_what_is_private_answers_exactly_as_what_does_not_exist(start_hub, engine):
    unlimited = engine | {"THREADKEEP_HUB_REQUESTS_PER_MINUTE": "0"}
    with ThreadPoolExecutor() as pool:
        hubs = list(pool.map(lambda _: start_hub(**unlimited), range(2)))
    (others, ada), (twins, adas_twin) = populate(hubs[0], True), populate(hubs[1], False)
    assert len(ada.snippets("quokka")) == 5 and ada.api("POST", "earlier", PROMPT)["quotes"]
    hers, twins_own = dict(reads(ada, engine)), dict(reads(adas_twin, engine))
    assert {request.split()[0] for request in hers if hers[request] != twins_own[request]} == set(READS)
    assert {status for _, (status, _) in reads(others.pop("nobody"), engine)} <= {401, 429}
    for name, user in others.items():
        if name == "Ada's agent in the shop":  # Her usage there is no secret from it.
            adas_twin.api("POST", "work", work("open", "edit", "usage"))
        assert dict(reads(user, engine)) == dict(reads(twins[name], engine)), name
        assert dict(acts(user)) == dict(acts(twins[name])), name
    assert texts(ada, "claude-code:secret")[0] == "the quokka plan" and texts(ada, NOTE) == ["quokka note"]


def test_a_project_token_reaches_no_other_project(hub, add_user):
    ada = add_user("ada")
    push(ada, session("open", "quokka in the shop"), *PRIVATE[:2], PRIVATE[3])
    with hub.operating() as db:
        agent = User(hub, accounts.add_token(db, ada.name, project=SHOP.key))
    assert agent.snippets("quokka") == ["quokka in the shop"]
    assert agent.api("GET", "held") == {"sessions": {"claude-code:open": 1}, "notes": {}}
    push(agent, session("new", "elsewhere", project=DIARY), status=403)
    push(agent, session("secret", "moved into the shop"), status=403)
    assert [agent.get("/api/v1/show", ref=name).status for name in (REF, "secret")] == [404, 404]


@pytest.mark.parametrize("how", ["withdraw", "forget"])
def test_a_project_takes_along_the_history_of_a_note_that_has_left_it(hub, add_user, how):
    ada = add_user("ada")
    push(ada, DRAFT)
    push(ada, note(DRAFT.path, "fit for the shop", base=version(DRAFT)))
    if how == "withdraw":
        ada.api("DELETE", f"projects?project={DIARY.key}")
    else:
        forget(ada, projects={wire.digest(DIARY.key): MARCH + 1})
    with hub.operating() as db:
        assert db.execute("SELECT text FROM revisions WHERE editor = %s", (ada.name,)).fetchall() == []
    assert texts(ada, f"note:@{ada.name}{DRAFT.path}") == ["fit for the shop"]


@pytest.mark.parametrize("owner", ["postgres", "plain_owner"])
def test_postgresql_itself_hides_rows_even_on_a_superuser_url(postgres, start_hub, owner):
    if owner != "postgres":
        with psycopg.connect(postgres.url(), autocommit=True) as db:
            db.execute(f"DO $$ BEGIN CREATE ROLE {owner} LOGIN; EXCEPTION WHEN duplicate_object THEN END $$")
    hub = start_hub(new_database(postgres, owner))
    ada = hub.add_user("ada", "core")
    hub.add_user("bob", "core")
    push(ada, *PRIVATE, DRAFT, DELETED)
    push(
        ada,
        note(DRAFT.path, "more", DIARY, version(DRAFT)),
        wire.PushedNote.deletion(DELETED.path, version(DELETED)),
    )
    ada.api("POST", "work", work("secret", *KINDS))
    with psycopg.connect(hub.database_url.replace(owner + "@", "postgres@")) as db:
        query = "SELECT tablename, rowsecurity FROM pg_tables WHERE schemaname = 'threadkeep'"
        assert [table for table, is_secured in db.execute(query) if not is_secured] == ["migrations"]
        assert ada.token not in str(db.execute("SELECT * FROM threadkeep.tokens").fetchall())
    database, counts = Database(hub.database_url), []
    for person in (1, 2):
        with database.as_person(person, "", conversations=True) as db:
            tables = ("spaces", "sessions", "messages", "notes", "checkpoints", "tokens")
            tables += ("work", "revisions", "deleted_notes")
            counts.append([db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables])
            counts[-1].append(db.execute("UPDATE messages SET label = 'x'").rowcount)
    database.close()
    assert counts == [[2, 3, 5, 2, 1, 0, 4, 1, 1, 5], [0] * 10]
