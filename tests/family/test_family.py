"""The tree as the files have it now, on sound and unsound profiles."""

import json
import os
import shutil

import pytest
from agents import Claude, Prime, having
from agents.base import line
from agents.files import save
from helpers import by_id, holders

from threadkeep import OutOfReach


def edges(sessions):
    return {session.id: (session.relation, session.parent, session.depth) for session in sessions}


def rewrite_header(session, **changes):
    header, rest = session.path.read_text().split("\n", 1)
    session.path.write_text(line(json.loads(header) | changes) + rest)


def reach(memory, session):
    return {relative.session.id: relative.relation for relative in memory.open_session(session.id).roster()}


@pytest.mark.parametrize("Agent", having("subagents"))
def test_tree_needs_no_sync_and_agrees_with_one(Agent, home, memory):
    root = Agent(home).user("go")
    child = Agent(home, parent=root).user("task")
    wanted = {root.id: ("root", None, 0), child.id: ("subagent", root.id, 1)}
    assert edges(memory.family()) == wanted
    memory.sync()
    assert memory.family() == memory.sessions()
    late = Agent(home, parent=child).user("later task")
    found = memory.family(late.id)
    assert edges(found) == wanted | {late.id: ("subagent", child.id, 2)} and found.warnings == []
    assert [session.id for session in found] == [root.id, child.id, late.id] and found[0].title == "go"
    assert reach(memory, child) == {root.id: "parent", late.id: "child"}


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("copied", [False, True])
def test_both_eras_and_header_shapes_in_one_profile(tmp_path, home, memory, old, copied):
    written = tmp_path / "elsewhere" if copied else home
    root = Prime(written, old=old).user("go")
    fork = Prime(written, fork_of=root, old=old, header={} if old else {"rlmDepth": 3})
    child = Prime(written, parent=root, old=old, name="reader")
    grandchild = Prime(written, parent=child, old=old)
    deepest = Prime(written, parent=grandchild, old=old)
    recent = Prime(written, parent=root, era="ledger", name="writer")
    deleted = Prime(written, parent=root, old=old).register("deleted")
    if copied:
        shutil.copytree(written, home, dirs_exist_ok=True)
    found = memory.family()
    assert found.warnings == []
    assert edges(found) == {
        root.id: ("root", None, 0),
        fork.id: ("fork", root.id, 0),
        **{session.id: ("subagent", root.id, 1) for session in (child, recent, deleted)},
        grandchild.id: ("subagent", child.id, 2),
        deepest.id: ("subagent", grandchild.id, 3),
    }
    roster = memory.open_session(root.id).roster()
    assert [(one.relation, one.name) for one in roster] == [
        ("sibling", fork.id),
        ("child", "reader"),
        ("child", "writer"),
    ]
    assert reach(memory, fork) == {root.id: "sibling"}
    assert reach(memory, grandchild) == {child.id: "parent", deepest.id: "child"}


def misname(child, other):
    rewrite_header(child, id="another-id")
    child.id = "another-id"


def duplicate(child, other):
    shutil.copy(child.path, other.path.with_name("copy.jsonl"))


FAULTS = {
    "depth": lambda child, other: rewrite_header(child, rlmDepth=2),
    "impossible": lambda child, other: rewrite_header(child, rlmDepth="1"),
    "inside the profile": lambda child, other: rewrite_header(child, parentSession="/etc/sessions/x.jsonl"),
    "no parent inside": lambda child, other: rewrite_header(child, parentSession="../../../../../x.jsonl"),
    "names another parent": lambda child, other: rewrite_header(child, parentSession=str(other.path)),
    "but names another": lambda child, other: rewrite_header(child, parentSession=str(child.path)),
    "recorded under another parent": lambda child, other: child.register("running", parentSessionId=other.id),
    "recorded at depth": lambda child, other: child.register("running", rlmDepth=4),
    "not named after": misname,
    "shares its id": duplicate,
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("synced", [False, True])
def test_bad_edge_is_rejected_and_the_rest_keeps_working(home, memory, cli, fault, synced):
    root, other = Prime(home).user("go"), Prime(home).user("other")
    good, bad = Prime(home, parent=root).user("a"), Prime(home, parent=root).user("b")
    assert len(reach(memory, root)) == 3
    FAULTS[fault](bad, other)
    if synced:
        memory.sync()
        assert fault in cli("doctor", status=3).stdout
    found = memory.family()
    assert any(str(bad.path) in warning and fault in warning for warning in found.warnings)
    assert by_id(found)[bad.id].parent is None
    assert reach(memory, good) == {root.id: "parent"}
    with pytest.raises(OutOfReach):
        memory.open_session(bad.id).send(root.id, "let me in")


def test_forks_that_escape_or_circle_are_rejected(home, memory):
    first, second, sound = Prime(home), Prime(home), Prime(home)
    escaping = Prime(home, header={"parentSession": "/etc/passwd"})
    rewrite_header(first, parentSession=second.path.name)
    rewrite_header(second, parentSession=str(first.path))
    found = memory.family()
    assert {session.parent for session in found} == {None} and len(found.warnings) == 3
    assert reach(memory, sound) == {} and escaping.id in by_id(found)


def test_unreadable_things_are_reported_and_no_descriptor_leaks(tmp_path, home, memory):
    root = Prime(home)
    linked, linked_folder, vanished, good = (Prime(home, parent=root) for _ in range(4))
    for path in (linked.path, linked_folder.path.parent):
        path.symlink_to(path.rename(tmp_path / path.name))
    vanished.path.unlink()
    Prime(home, header={"padding": "x" * 300_000})
    os.mkfifo(root.path.with_name("pipe.jsonl"))
    save(root.path.with_name("empty.jsonl"), "")
    with (root.artifacts / "rlm-subagents.jsonl").open("a") as registry:
        registry.write('garbled\n{"type": "rlm_sub')
    memory.sessions()
    before = len(os.listdir("/dev/fd"))
    found = memory.family()
    assert len(os.listdir("/dev/fd")) == before
    assert set(by_id(found)) == {root.id, good.id}
    causes = ["symlink", "symlink", "over the limit", "not a regular file", "cannot be read"]
    assert sorted(cause for warning in found.warnings for cause in set(causes) if cause in warning) == sorted(
        causes
    )


def test_depth_is_capped(home, memory):
    chain = [Prime(home)]
    for _ in range(66):
        chain.append(Prime(home, parent=chain[-1]))
    found = memory.family()
    assert max(session.depth for session in found) == 64 and "limit of 64" in found.warnings[0]


def test_bodies_are_not_read(home, memory):
    def bytes_read():
        with open("/proc/self/io") as counters:
            return int(counters.readline().split()[1])

    for Agent in (Prime, Claude):
        Agent(home).user("go").shell("cat", "x" * 5_000_000)
    memory.family()
    for Agent in (Prime, Claude):
        Agent(home).user("go").shell("cat", "x" * 5_000_000)
    before = bytes_read()
    assert len(memory.family()) == 4
    assert bytes_read() - before < 300_000


def test_sessions_folders_stay_apart(tmp_path, home, open_memory):
    mine, also_mine, theirs = Prime(home), Prime(home), Prime(tmp_path / "other")
    shutil.copy(mine.path, theirs.path.parent)
    memory = open_memory(THREADKEEP_ROOTS=str(tmp_path / "other"))
    assert memory.family().warnings == []
    assert (reach(memory, mine), reach(memory, theirs)) == ({also_mine.id: "sibling"}, {})


def test_subagent_deleted_by_its_client_stays_listed_without_reach(home, memory):
    root = Claude(home).user("go")
    child = Claude(home, parent=root).user("task")
    memory.sync()
    child.path.unlink()
    memory.sync()
    assert by_id(memory.family())[child.id].parent == root.id and reach(memory, root) == {}


def test_ledger_that_contradicts_a_file_is_reported_and_grants_nothing(home, memory, cli):
    claimant, true_parent = Claude(home).user("one"), Claude(home).user("two")
    cli("session", "spawn", "helper", "--id", "claude-code:a77", "--as", claimant.id)
    Claude(home, id="a77", parent=true_parent).user("task")
    memory.sync()
    assert (
        f"names {true_parent.id} as its parent, but the ledger names {claimant.id}"
        in cli("doctor", status=3).stdout
    )
    assert "a77" not in reach(memory, claimant) | reach(memory, true_parent)


def test_people_see_a_drawn_tree_and_search_one_family(home, memory, cli):
    root = Claude(home).user("top koala")
    child = Claude(home, parent=root).user("middle koala")
    grandchild = Claude(home, parent=child).user("bottom koala")
    Claude(home, fork_of=root).user("aside").rename("The fork")
    Claude(home).user("unrelated koala")
    drawn = [text.partition("  2026")[0] for text in cli("family", child.id).stdout.splitlines()]
    assert sorted(drawn) in (
        sorted(["top koala", "├─ subagent middle koala", "│  └─ subagent bottom koala", "└─ fork The fork"]),
        sorted(["top koala", "├─ fork The fork", "└─ subagent middle koala", "   └─ subagent bottom koala"]),
    )
    assert sorted(holders(memory, "koala", family=grandchild.id)) == sorted(
        [root.id, child.id, grandchild.id]
    )
    assert f"sub-agent under {root.id}" in cli("search", "bottom", "--family", root.id).stdout
    assert len(cli.json("family")["sessions"]) == 5
