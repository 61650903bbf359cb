"""`why`, `fix` and `versions` through `memory_recall`, and the examples in their help."""

import shlex

import pytest
from work_history import GitProject

ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5433"


def worked_in(project, word):
    project.put("limit.py", f"original_of_{word} = 1\n")
    session = project.session(f"the {word} limiter needs a bucket").create(
        "limit.py", f"bucket_for_{word} = 2\n"
    )
    session.run("make", ERROR, 2).run(f"docker compose up {word}db").run("make").commit("Add a bucket")
    return project.git("rev-parse", "HEAD").strip()


def test_recall_answers_a_line_a_commit_an_error_and_versions(shop, cli):
    commit = worked_in(shop, "kiwi")
    shop.session("a long one").create("long.txt", "".join(f"line {number}\n" for number in range(5000)))
    cli("sync")
    with cli.mcp(cwd=shop.folder) as server:

        def recall(query, **arguments):
            return server.call("memory_recall", query=query, **arguments)

        for query in ("limit.py:1", commit[:9], "why limit.py"):
            assert "> the kiwi limiter needs a bucket" in recall(query)
        assert "> $ docker compose up kiwidb" in recall(f"make: entering\n{ERROR}")
        assert "version 2 | written" in recall("versions limit.py")
        assert "> original_of_kiwi = 1" in recall("versions limit.py 1")
        page = recall("versions long.txt 1")
        offset = int(page.rpartition("offset=")[2].rstrip("."))
        assert len(page.encode()) <= 16384 and f"> line {offset - 1}\n" in page
        assert f"\n> line {offset}\n" in recall("versions long.txt 1", offset=offset)
        for query in ("127.0.0.1:5433", "limit.py:900", "versions of the bucket"):
            assert "Searched" in (reply := recall(query)) or "No matches" in reply


@pytest.mark.parametrize("setting", ['sealed_projects = ["~/vault"]', "cross_project = false"])
def test_an_agent_learns_nothing_from_outside_its_scope(shop, home, store, cli, setting):
    vault = GitProject(home, "vault", "https://example.com/acme/vault.git")
    commit = worked_in(vault, "dugong")
    shop.put("own.py", "x\n")
    (shop / "link.py").symlink_to(vault / "limit.py")
    cli("sync")
    (store / "config.toml").write_text(setting)
    paths = (vault / "limit.py", "../vault/limit.py", "limit.py", "link.py")
    queries = [
        form.format(path) for path in paths for form in ("{}:1", "{}:9", "versions {}", "versions {} 1")
    ]
    with cli.mcp(cwd=shop.folder) as server:
        for query in (*queries, commit, ERROR):
            for arguments in ({"all_projects": True}, {"project": str(vault.folder)}):
                reply = server.call("memory_recall", query=query, **arguments)
                assert "No matches" in reply and "dugong" not in reply and "came up" not in reply
    with cli.mcp(cwd=vault.folder) as server:
        assert "dugong" in server.call("memory_recall", query="limit.py:1")


@pytest.mark.parametrize(
    ("command", "answer"),
    [("why", "one cent off"), ("fix", "pip install"), ("versions", "+    return round")],
)
def test_the_example_in_the_help_runs(cli, command, answer):
    (example,) = (line for line in cli(command, "--help").stdout.splitlines() if line.endswith("--demo"))
    assert answer in cli(*shlex.split(example)[1:]).stdout
