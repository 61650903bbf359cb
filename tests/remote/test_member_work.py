"""`why`, `fix`, `usage`, `recap` and hints take in what teammates share, and only that."""

import json

import pytest
from agents import Claude
from helpers import eventually
from hub_history import MARCH, key, push, session, share
from hub_members import SHOP
from work_history import GitProject

from threadkeep.remote.hub.hints import SILENCE
from threadkeep.remote.work_wire import PushedWork, WorkBatch, WorkRecord

ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5433 at /w/db.js:41"
TASK = "The webhook sender retries forever when the merchant endpoint answers 410 Gone."
DONE = "The webhook sender now gives up on 410 Gone: the merchant has removed that endpoint for good."
AGAIN = "The webhook sender still retries when a merchant endpoint is gone"
LINE = "if response.status == GONE: abandon(delivery)\n"
SECRET = "sk-" + "a1" * 16


def spend(coder, tokens):
    record = coder.record("assistant", [{"type": "text", "text": f"Spent {tokens}."}])
    record["message"] |= {"id": f"{coder.id}{tokens}", "model": "own", "usage": {"output_tokens": tokens}}
    return coder.write(record)


@pytest.fixture
def shop(laptop):
    return GitProject(laptop.home, "work", SHOP)


@pytest.fixture
def desk(join, add_user):
    return join("desk", add_user("bob", "backend"))


@pytest.fixture
def coder(laptop, shop):
    """Ada's session, pushed and shared."""
    shop.put("send.py", f"KEY = '{SECRET}'\nretry(delivery)\n")
    shop.commit("Start")
    coder = spend(shop.session(TASK), 100).edit("send.py", "retry(delivery)\n", f"{LINE}retry(delivery)\n")
    coder.run("make itest", ERROR, 2).run("docker compose up -d testdb").run("make itest", "12 passed")
    coder.commit("Give up on 410").assistant(DONE)
    spend(Claude(laptop.home, cwd=laptop.home / "diary").user("a private quokka"), 5)
    laptop.push("--all")
    laptop.cli("hub", "share", shop.folder)
    return coder


def test_why_fix_and_recap_have_a_teammates_work_while_it_is_shared(coder, laptop, desk, shop, relay, ada):
    clone = desk.home / "clone"
    shop.git("clone", "-q", shop.folder, clone)
    shop.git("remote", "set-url", "origin", SHOP, cwd=clone)
    assert SECRET not in relay.heard
    with desk.open() as memory, laptop.open() as hers:
        (edit,) = found = memory.why(clone / "send.py", line=2)
        (own,) = hers.why(shop / "send.py", line=2)
        assert (edit.author, edit.machine, edit.paths, found.warnings) == (
            ada.name, "laptop", [str(clone / "send.py")], []
        )  # fmt: skip
        assert (edit.ref, edit.commit, edit.quotes()) == (own.ref, own.commit, own.quotes())
        assert memory.show(edit.ref).session.id == coder.id and memory.why(clone / "send.py", line=3) == []
        assert [one.ref for one in memory.why(clone / "send.py")] == [edit.ref]
        of_commit = memory.why("HEAD", project=clone)
        assert ([one.ref for one in of_commit], of_commit.warnings) == ([edit.ref], [])
        assert memory.why(clone / "send.py", line=2, client="codex") == []
        for error in (ERROR, "ECONNREFUSED"):
            (fix,) = memory.fixes(error)
            assert (fix.author, fix.steps) == (ada.name, hers.fixes(error)[0].steps)
        (day,) = memory.recap(since="2020-01-01", project="shop")
        assert [day.work] == [one.work for one in hers.recap(since="2020-01-01", project=shop.folder)]
        said = desk.cli("recap", "--since", "2020-01-01").stdout
        assert f"(by {ada.name} on laptop)" in said and "quokka" not in said
        assert desk.cli.json("recap", "--since", "2020-01-01", "--mine")["recap"] == []
        relay.fail(503)
        assert "only what this machine has" in memory.fixes(ERROR).warnings[0]
        relay.fail(None)
        laptop.cli("hub", "unshare", shop.folder)
        assert memory.why(clone / "send.py") == memory.fixes(ERROR) == memory.recap(since="2020-01-01") == []


def test_a_long_day_arrives_whole_and_in_order(laptop, join):
    session = Claude(laptop.home, cwd=laptop.shop)
    for number in range(90):
        session.user(f"Rename the column number {number} of the orders table").assistant("It is renamed.")
    laptop.push_shop()
    ours, theirs = (
        one.cli.json("recap", "--since", "2020-01-01")["recap"] for one in (laptop, join("other"))
    )
    assert [day["work"] for day in theirs] == [day["work"] for day in ours] and len(ours[0]["work"]) == 90


def test_usage_is_its_owners_until_shared_and_counts_once(coder, laptop, desk, join, shop, ada):
    def spent(machine):
        with machine.open(THREADKEEP_PRICES='{"own": {"input": 0, "output": 1000000}}') as memory:
            return {row.name: row.cost for row in memory.usage("author", model="own").rows}

    spend(Claude(laptop.home, cwd=shop.folder, fork_of=coder), 20)
    spend(Claude(laptop.home, cwd=shop.folder, parent=coder).user("look"), 3)
    laptop.push()
    assert spent(laptop) == spent(join("other")) == {ada.name: 128}
    assert spent(desk) == {}
    assert laptop.cli.json("hub", "share", shop.folder, "--usage")["usage_teams"] == ada.teams
    assert spent(desk) == {ada.name: 123}
    said = desk.cli("usage", "--by", "session").stdout
    assert f"@{ada.name}/{coder.id[:13]}" in said and f"includes the usage of {ada.name}." in said
    assert [row["name"] for row in desk.cli.json("usage", "--by", "project")["rows"]] == [
        "example.com/acme/shop"
    ]
    assert laptop.cli.json("usage")["teammates"] == []
    laptop.cli("hub", "share", shop.folder, "--no-usage")
    assert spent(desk) == {}


def test_what_is_forgotten_leaves_the_work_and_the_rest_returns(coder, laptop, desk):
    def everything():
        return str([desk.user.api("GET", f"work?kind={kind}") for kind in ("edit", "fix", "day")])

    assert "testdb" in everything()
    laptop.cli("forget", "--text", "testdb", "--yes")
    assert "testdb" not in everything()
    assert "lacks the work of 1 shared session" in desk.cli("fix", ERROR).stderr
    laptop.push()
    assert "testdb" not in everything() and "docker compose" in everything()
    laptop.cli("forget", coder.id, "--yes")
    assert "webhook" not in everything()


def test_hints_come_from_the_hub_unless_it_is_slow_or_lacks_the_project(coder, desk, relay, ada):
    def hook(event, cwd=desk.shop, **fields):
        given = json.dumps({"session_id": "today", "cwd": str(cwd)} | fields)
        return desk.cli("hook", "claude-code", event, input=given).stdout

    def hint(event, **fields):
        (desk.store / SILENCE).unlink(missing_ok=True)  # A loaded machine may pass for a slow hub.
        return hook(event, **fields)

    failed = {"tool_name": "Bash", "tool_input": {"command": "make itest"}, "error": f"Exit code 2\n{ERROR}"}
    for said, quote in (
        (eventually(lambda: hint("prompt", prompt=AGAIN)), f"> Concluded: {DONE}"),
        (eventually(lambda: hint("failure", **failed)), "> Ran: docker compose up -d testdb"),
    ):
        assert f"@{ada.name}/claude-code:{coder.id}" in said and quote in said
    assert hint("prompt", prompt="Add a dark theme to the settings page") == ""
    assert hint("prompt", prompt="my numbat diary is private", cwd=desk.home) == ""
    assert "numbat" not in relay.heard
    relay.fail("stall")
    assert hint("prompt", prompt=AGAIN, session_id="tomorrow") == ""
    relay.fail(None)
    assert hook("prompt", prompt=AGAIN, session_id="tomorrow") == ""
    assert desk.cli.json("doctor")["problems"] == []


def test_an_old_hub_or_an_unreadable_record_costs_only_itself(laptop, desk, relay, ada):
    push(ada, session("odd", "a wombat"))
    share(ada, ada.teams[0])
    odd = WorkRecord("day", "", MARCH, MARCH, {"work": 7})
    ada.api("POST", "work", WorkBatch([PushedWork(key("odd"), [], MARCH, [odd])]))
    assert "cannot be read" in desk.cli("recap", "--since", "2020-01-01").stderr
    relay.is_old = True
    spend(Claude(laptop.home, cwd=laptop.shop).user("a numbat"), 9)
    assert laptop.push_shop()["messages"] == 2
    report = laptop.cli.json("usage", "--model", "own")
    assert report["totals"]["output"] == 9 and "too old" in report["warnings"][0]
    assert "too old" in laptop.cli("hub", "share", laptop.shop, "--usage", status=1).stderr


def test_a_teammates_session_is_listed_as_theirs_even_with_the_id_of_ones_own(desk, ada):
    assert desk.cli("search", "wombat").stdout.endswith("No matches.\n")
    own = Claude(desk.home, cwd=desk.shop).user("a numbat")
    push(ada, session(own.id, "a wombat"))
    share(ada, ada.teams[0])
    assert {one["author"] for one in desk.cli.json("sessions")["sessions"]} == {None, ada.name}
    assert "only in threadkeep" not in desk.cli("sessions").stdout


def test_work_on_its_way_while_a_period_is_forgotten_does_not_quote_it(laptop, shop, relay, ada):
    coder, asked = shop.session("Feed the quokka at every retry"), shop.time
    shop.tick(hours=1)
    coder.create("send.py", LINE).assistant(DONE)

    def forget_first(route, body):
        if route == "work" and body:
            relay.fail(None)
            laptop.cli("forget", "--until", asked.isoformat(), "--yes")

    relay.fail(forget_first)
    assert "forgotten during this push" in laptop.push("--all", status=3)["warnings"][0]
    assert "quokka" not in str(ada.api("GET", "work?kind=edit"))
    laptop.push()
    held = str(ada.api("GET", "work?kind=edit"))
    assert "abandon" in held and "quokka" not in held


def test_a_sub_agents_work_keeps_to_the_readers_seal_on_its_folder(laptop, shop, join):
    (shop / "payroll").mkdir()
    helper = shop.session("Mend the tests", cwd=shop / "payroll", parent=shop.session(TASK))
    helper.run("make itest", ERROR, 2).run("docker compose up -d quokka").run("make itest", "12 passed")
    laptop.push("--all")
    other = join("other")
    for folder in ("payroll", "billing"):
        (other.shop / folder).mkdir()

    def is_told(sealed, cwd):
        other.env["THREADKEEP_SEALED_PROJECTS"] = str(other.shop / sealed)
        with other.cli.mcp(cwd=other.shop / cwd) as agent:
            return "quokka" in agent.call("memory_recall", query=ERROR)

    assert is_told("billing", cwd=".") and is_told("payroll", cwd="payroll")
    assert not is_told("payroll", cwd=".")


def test_a_fix_names_its_files_from_the_top_of_the_project(laptop, shop, join):
    shop.put("api/db.js", "port = 5433\n")
    coder = shop.session(TASK).run("make itest", ERROR, 2).edit("api/db.js", "5433", "5432")
    coder.run("make itest", "12 passed")
    laptop.push("--all")
    (fix,) = join("other").cli.json("fix", ERROR)["fixes"]
    assert [step["path"] for step in fix["steps"]] == ["api/db.js"]


def test_a_recap_has_the_readers_days(laptop, shop, join):
    coder = shop.session(TASK).assistant(DONE)  # At noon in UTC, where it is pushed from.
    shop.tick(hours=11)
    coder.user("Rename the columns of the orders table").create("before.sql", "one\n")
    shop.tick(hours=2)
    coder.create("after.sql", "two\n").assistant("The columns are renamed in both migrations.")
    laptop.push("--all")
    other = join("other")

    def days(machine, zone, *period):
        found = machine.cli.json("recap", "--since", "2020-01-01", *period, TZ=zone)["recap"]
        return [(one["day"], one["work"]) for one in found]

    assert [day for day, _ in days(other, "Asia/Tokyo")] == ["2026-03-14", "2026-03-15"]
    for asked in (["UTC"], ["Asia/Tokyo"], ["America/Denver"], ["Asia/Tokyo", "--until", "2026-03-14"]):
        assert days(other, *asked) == days(laptop, *asked)
