"""Prime Agent's sub-agents, work and usage."""

import pytest
from agents import Prime
from agents.files import save
from helpers import by_id, holders
from readings import outcomes, spawned, spent, work

CODE = "h = await rlm('read the logs', name='reader')"


@pytest.mark.parametrize("order", ["call first", "registry first", "card"])
def test_a_child_is_linked_to_the_call_that_spawned_it(home, cli, order):
    parent = Prime(home).user("go").tool("ipython", {"code": "print(1)"}, "1")
    if order != "registry first":
        parent.tool("ipython", {"code": CODE}, "")
        cli("sync")
    child = Prime(home, parent=parent, era="ledger" if order == "card" else "").user("read the logs")
    if order == "card":
        save(child.path.with_name("rlm-subagent.json"), {"sessionFile": str(child.path), "spawnCode": CODE})
    else:
        child.register("completed", spawnCode=CODE)
    if order == "registry first":
        cli("sync")
        parent.tool("ipython", {"code": CODE}, "")
    assert spawned(cli, parent) == [None, child.id]


def test_a_child_whose_folder_is_named_after_its_session(home, memory):
    class Named(Prime):
        def place(self):
            self.depth, self.child_id = 1, self.id
            return self.parent.artifacts / self.id / f"{self.id}.jsonl"

    parent = Prime(home).user("go")
    child = Named(home, parent=parent).user("count the kiwis")
    assert memory.sync().gaps == []
    assert holders(memory, "kiwis") == [child.id]
    found = by_id(memory.family(parent.id))[child.id]
    assert (found.parent, found.title) == (parent.id, "count the kiwis")


def test_a_childs_usage_is_its_own(home, cli):
    parent = Prime(home).user("go").message("assistant", model="m", usage={"input": 10, "output": 1})
    child = Prime(home, parent=parent).message("assistant", model="m", usage={"input": 5, "output": 2})
    parent.entry("child_usage_attributed", childUsage={"input": 5}, aggregateUsage={"input": 15})
    assert (spent(cli, parent), spent(cli, child)) == ({"m": (10, 1, 0, None)}, {"m": (5, 2, 0, None)})


def test_shell_cells_and_branches(home, cli):
    session = Prime(home, header={"git": {"branch": "main"}}).entry("git_state", git={"branch": "fix"})
    session.tool("ipython", {"code": "%%bash\nmake test"}, "boom", details={"status": "error"})
    session.tool("ipython", {"code": "x = 1\n!ls"}, "a.txt").tool("ipython", {"code": "x != 2"}, "True")
    assert outcomes(cli, session) == [("make test", True, None), ("ls", False, None)]
    assert work(cli, session)["branches"] == ["main", "fix"]
