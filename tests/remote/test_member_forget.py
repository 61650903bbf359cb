"""`forget` on a machine that is signed in to a hub."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from agents import Claude, OpenClaw
from hub_fixtures import User
from hub_history import forget, listed, texts
from machines import Machine
from residue import traces

from threadkeep.api.store import Store
from threadkeep.api.view import View
from threadkeep.search.request import Query

DAY = datetime(2026, 2, 1, 12, tzinfo=UTC)


def test_it_is_gone_at_once_and_a_stale_machine_forgets_instead_of_bringing_it_back(laptop, join, ada, relay):
    devbox = join("devbox")
    gone = Claude(laptop.home, cwd=laptop.shop).user("quagga plan")
    Claude(laptop.home, cwd=laptop.shop, parent=gone).user("quagga task")
    long = Claude(laptop.home, cwd=laptop.shop, at=DAY).user("tapir plan")
    long.at += timedelta(days=3)
    long.user("later plan with narwhal77")
    shutil.copytree(laptop.home / ".claude", devbox.home / ".claude")
    laptop.push_shop()
    devbox.push_shop()
    Claude(devbox.home, cwd="/private", at=DAY).user("an unpushed plan of that day")
    Claude(laptop.home, cwd=laptop.shop, parent=gone).user("late quagga task")
    shutil.copytree(laptop.home / ".claude", devbox.home / ".claude", dirs_exist_ok=True)
    assert "from the hub too" in laptop.cli("forget", gone.id, "--yes").stdout
    with laptop.open() as memory:
        assert memory.forget(text="narwhal77").warnings == []
        memory.forget(since="2026-02-01", until="2026-02-01")
    assert ada.snippets("quagga tapir narwhal77") == []
    relay.pushes()
    assert devbox.push("--all")["forgotten_sessions"] == 3
    laptop.push()
    assert ada.snippets("plan task") == ["later plan with [forgotten]"]
    assert devbox.found("plan") == ["an unpushed plan of that day", "later plan with [forgotten]"]
    for word in ("quagga", "tapir", "narwhal77"):
        assert word not in relay.heard and traces(devbox.store, word) == []
    assert devbox.push()["sessions"] == 0


@pytest.mark.parametrize("then", [["search", "quagga"], ["sync"], ["hub", "push"], ["hub", "logout"]])
def test_it_is_queued_while_the_hub_is_down(laptop, ada, relay, then):
    session = Claude(laptop.home, cwd=laptop.shop).user("quagga plan")
    laptop.push_shop()
    relay.fail("drop")
    assert "queued" in laptop.cli("forget", session.id, "--yes").stderr
    relay.fail(None)
    assert "still on the hub" in laptop.cli("doctor", status=3).stdout and listed(ada) == [session.id]
    assert "quagga" not in laptop.cli(*then).stdout and listed(ada) == []


def test_a_view_that_only_reads_hides_it_and_leaves_it_queued(laptop, ada, relay):
    session = Claude(laptop.home, cwd=laptop.shop).user("quagga plan")
    laptop.push_shop()
    relay.fail("drop")
    laptop.cli("forget", session.id, "--yes")
    relay.fail(None)
    with Store.open(env=laptop.cli.env) as store:
        hits = View(store).search(Query("quagga"))
    assert (hits, hits.warnings, listed(ada)) == ([], [], [session.id])


def test_it_waits_for_the_next_login(laptop, ada, relay):
    session = Claude(laptop.home, cwd=laptop.shop).user("quagga plan")
    laptop.push_shop()
    laptop.cli("hub", "logout")
    assert "until you sign in" in laptop.cli("forget", session.id, "--yes").stderr
    laptop.cli("hub", "login", relay.url, "--token", ada.token)
    assert listed(ada) == []


def test_what_only_the_hub_has_can_be_forgotten(laptop, join, ada):
    cloud = join("cloud")
    first = Claude(cloud.home, cwd=cloud.shop).user("quagga plan")
    Claude(cloud.home, cwd=cloud.shop, fork_of=first).user("quagga fork")
    Claude(cloud.home, cwd=cloud.shop).user("okapi plan")
    OpenClaw(cloud.home, key="agent:main:telegram:direct:42").user("a chat")
    kept = Claude(cloud.home, cwd="/work/blog").user("tapir plan")
    cloud.push("--all", "--conversations")
    with laptop.open() as memory:
        assert (
            len(memory.forget(first.id, with_forks=True, dry_run=True).sessions) == 2
            and len(listed(ada)) == 5
        )
        memory.forget(first.id, with_forks=True)
        assert (
            len(memory.forget(peer="telegram:42").sessions)
            == len(memory.forget(project=laptop.shop).sessions)
            == 1
        )
    assert listed(ada) == [kept.id]
    Claude(cloud.home, id="new", cwd=cloud.shop, at=datetime.now(UTC)).user("a new start")
    assert cloud.push()["forgotten_sessions"] == 4 and listed(ada) == sorted([kept.id, "new"])


def test_retention_and_earlier_forgetting_are_one_machines_own(laptop, join, ada, tmp_path, relay):
    old = Claude(laptop.home, cwd=laptop.shop, at=datetime(2020, 1, 1, tzinfo=UTC)).user("an old plan")
    laptop.push_shop()
    laptop.push(THREADKEEP_RETENTION_DAYS="30")
    newcomer = Machine(tmp_path, "newcomer")
    newcomer.cli("forget", "--until", "2021-01-01", "--yes")
    newcomer.cli("hub", "login", relay.url, "--token", ada.token)
    newcomer.cli("hub", "push", "--all")
    assert texts(ada, old.id) == ["an old plan"]


def test_a_period_can_hold_for_one_session(laptop, ada):
    cut, whole = (Claude(laptop.home, cwd=laptop.shop, at=DAY).user("tapir").user("okapi") for _ in range(2))
    laptop.push_shop()
    with laptop.open() as memory:
        moment = int(memory.show(cut.id).messages[0].time.timestamp() * 1000)
    forget(ada, cuts=[("claude-code", cut.id, moment, moment)])
    assert (texts(ada, cut.id), texts(ada, whole.id)) == (["okapi"], ["tapir", "okapi"])
    laptop.push()
    assert [hit.session for hit in laptop.search("tapir")] == [whole.id]


def test_a_token_that_may_not_forget_says_so_and_still_hides_it_here(join, hub, ada):
    from threadkeep.hub.store import accounts

    with hub.operating() as db:
        limited = User(hub, accounts.add_token(db, ada.name, ["read", "write"]))
    cloud = join("cloud", limited)
    session = Claude(cloud.home, cwd=cloud.shop).user("quagga plan")
    cloud.push_shop()
    assert "lacks the scope `manage`" in cloud.cli("forget", session.id, "--yes").stderr
    assert cloud.found("quagga") == [] and "No session" in cloud.cli("show", session.id, status=1).stderr
    Claude(cloud.home, cwd=cloud.shop).user("okapi plan")
    assert cloud.push(status=3)["messages"] == 1
