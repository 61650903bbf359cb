"""A project is its repository, wherever that is and however its paths are spelled."""

import json
import shlex
import shutil
import subprocess

import pytest
from agents import Claude, Pi
from helpers import Command, repository, write_files
from residue import traces

SHOP = "git@example.org:acme/shop.git"


@pytest.fixture
def git(env):
    def run(folder, *words):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.org"]
        command = ["git", *identity, *map(str, words)]
        subprocess.run(
            command, cwd=folder, env=env | {"PATH": "/usr/bin:/bin"}, check=True, capture_output=True
        )

    return run


@pytest.fixture
def clone(home, git):
    def make(name, remote=SHOP):
        (folder := home / name).joinpath("api").mkdir(parents=True)
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", "start")
        if remote:
            git(folder, "remote", "add", "origin", remote)
        return folder

    return make


def titles(memory, **filters):
    return sorted(session.title for session in memory.sessions(**filters))


def recalled(cli, folder, **options):
    cli("sync")
    with cli.mcp(cwd=folder) as server:
        return server.call("memory_recall", query="kiwi", **options)


def reminder(cli, folder):
    event = {"session_id": "new", "cwd": str(folder), "source": "startup"}
    return cli("hook", "claude-code", "start", input=json.dumps(event)).stdout


def notes(cli, folder):
    return sorted(note["title"] for note in cli.json("notes", "list", "--project", folder)["notes"])


def resumes_in(memory, session):
    return shlex.split(memory.show(session.id).resume)[1]


def rule(store, **rules):
    store.mkdir(mode=0o700, exist_ok=True)
    lines = (f"{name} = {json.dumps([str(value)])}\n" for name, value in rules.items())
    write_files(store, {"config.toml": "".join(lines)})


def edit(session, path):
    return session.tool("Edit", {"file_path": str(path), "old_string": "1", "new_string": "2"}, "ok")


@pytest.mark.parametrize("remote", [SHOP, None])
def test_history_follows_a_renamed_folder(home, cli, memory, clone, remote):
    shop = clone("shop", remote)
    session = edit(Claude(home, cwd=shop / "api").user("kiwi carts"), "cart.py")
    cli("notes", "add", "kiwi tables", "--title", "Tables", "--project", shop)
    memory.sync()
    new = shop.rename(home / "market")
    assert resumes_in(memory, session) == str(new / "api")
    for name in (new, "market", shop, "shop"):
        assert titles(memory, project=name) == ["kiwi carts"]
    assert titles(memory, file=new / "api/cart.py") == ["kiwi carts"]
    assert notes(cli, new) == ["Tables"]
    for said in (recalled(cli, new), reminder(cli, new)):
        assert "kiwi carts" in said and "Tables" in said
    (listed,) = cli.json("projects")["projects"]
    assert (listed["name"], listed["folder"], listed["folders"]) == (
        "market",
        str(new),
        [str(new), str(shop)],
    )
    assert (listed["remote"], listed["sessions"], listed["notes"]) == (
        remote and "example.org/acme/shop",
        1,
        1,
    )


def test_clones_and_removed_worktrees_are_one_project(home, cli, memory, clone, git):
    shop, second = clone("shop"), clone("elsewhere/second", "https://example.org/acme/shop")
    git(shop, "worktree", "add", tree := home / "hotfix")
    Claude(home, cwd=second).user("kiwi second")
    early = Claude(home, cwd=tree).user("kiwi early")
    memory.sync()
    Claude(home, cwd=tree).user("kiwi late")
    git(shop, "worktree", "remove", tree)
    memory.sync()
    memory.rebuild()
    for name in (shop, second, tree, "second", "example.org/acme/shop"):
        assert titles(memory, project=name) == ["kiwi early", "kiwi late", "kiwi second"]
    assert "late" in recalled(cli, second)
    assert resumes_in(memory, early) in (str(shop), str(second))
    assert len(memory.forget(project=second).sessions) == 3


def test_a_reused_folder_is_another_project(home, store, cli, memory, clone):
    shop = clone("shop")
    old = Claude(home, cwd=shop).user("kiwi carts")
    cli("notes", "add", "kiwi tables", "--title", "Tables", "--project", shop)
    memory.sync()
    moved = shop.rename(home / "market")
    clone("shop", "git@example.org:acme/other")
    Claude(home, cwd=shop).user("kiwi strangers")
    old.assistant("written just before the rename")
    memory.sync()
    assert (titles(memory, project=shop), titles(memory, project=moved)) == (
        ["kiwi strangers"],
        ["kiwi carts"],
    )
    assert (notes(cli, shop), notes(cli, moved)) == ([], ["Tables"])
    assert "carts" not in recalled(cli, shop) + reminder(cli, shop)
    assert resumes_in(memory, old) == str(moved)
    assert "acme/other" in cli("forget", "--project", "shop", "--yes", status=1).stderr.replace("'", "")
    cli("forget", "--project", shop, "--yes")
    assert (titles(memory), notes(cli, moved)) == (["kiwi carts"], ["Tables"])
    assert traces(store, "acme/other") == []


def test_a_new_url_keeps_the_project_and_its_seal(home, store, cli, memory, clone, git):
    shop, fork, blog = clone("shop"), clone("fork"), clone("blog", None)
    Claude(home, cwd=fork).user("kiwi salaries")
    memory.sync()
    git(fork, "remote", "set-url", "origin", "git@example.org:me/shop")
    assert titles(memory, project=fork) == ["kiwi salaries"] and "salaries" in reminder(cli, fork)
    Claude(home, cwd=fork).user("kiwi salaries again")
    rule(store, sealed_projects=shop)
    assert "salaries" not in recalled(cli, blog, all_projects=True)


@pytest.mark.parametrize("named", ["~/shop", "~/market", "market", "~/second", "~/hotfix"])
def test_a_seal_on_any_folder_holds_for_the_repository(home, store, cli, clone, git, named):
    shop, second, blog = clone("shop"), clone("second"), clone("blog", "git@example.org:blog")
    git(second, "worktree", "add", home / "hotfix")
    Claude(home, cwd=shop).user("kiwi salaries")
    Pi(home, cwd=blog).user("go").shell("cd ~/shop/api && cat pay.csv", "kiwi salaries seen")
    Claude(home, cwd=blog).user("kiwi recipes")
    cli("notes", "add", "kiwi salaries", "--project", shop)
    cli("sync")
    market = shop.rename(home / "market")
    rule(store, sealed_projects=named)
    assert "salaries" not in recalled(cli, blog, all_projects=True)
    Claude(home, cwd=market).user("kiwi salaries later")
    outside, inside = recalled(cli, blog, all_projects=True), recalled(cli, second)
    assert "recipes" in outside and "salaries" not in outside
    assert "salaries later" in inside


def test_a_sealed_part_of_a_repository_is_sealed_in_each_clone(home, store, cli, clone):
    shop, second = clone("shop"), clone("second")
    Claude(home, cwd=second / "api").user("kiwi salaries")
    Claude(home, cwd=second).user("kiwi recipes")
    rule(store, sealed_projects=shop / "api")
    assert "recipes" in (reply := recalled(cli, shop)) and "salaries" not in reply
    assert "salaries" in recalled(cli, shop / "api")


def test_an_exclusion_follows_the_repository_and_spares_the_next_in_its_folder(
    home, store, cli, memory, clone
):
    shop = clone("shop")
    Claude(home, cwd=shop).user("kiwi salaries")
    rule(store, exclude_projects=shop)
    memory.sync()
    market = shop.rename(home / "market")
    Claude(home, cwd=market).user("kiwi salaries")
    Claude(home, cwd=home).user("kiwi before").user("kiwi salaries", cwd=str(clone("second")))
    memory.sync()
    with cli.mcp(cwd=market) as server:
        messages = [{"role": "user", "content": "kiwi salaries"}]
        assert "excludes" in server.failure("memory_checkpoint_save", session_id="one", messages=messages)
    assert titles(memory) == ["kiwi before"] and traces(store, "salaries") == []

    rule(store, exclude_projects=market)
    Claude(home, cwd=clone("shop", "git@example.org:other")).user("kiwi strangers")
    memory.sync()
    assert "kiwi strangers" in titles(memory)


def test_a_clone_in_the_temporary_folder_does_not_exclude_its_repository(home, open_memory, clone):
    Claude(home, cwd=clone("scratch/try")).user("kiwi trial")
    Claude(home, cwd=clone("shop")).user("kiwi carts")
    memory = open_memory(TMPDIR=str(home / "scratch"), THREADKEEP_EXCLUDE_PROJECTS="~/scratch")
    memory.sync()
    assert titles(memory) == ["kiwi carts"]


def test_a_project_without_a_remote_is_repointed_for_good(tmp_path, home, env, store, cli, memory, clone):
    (drafts := home / "drafts").mkdir()
    (home / "writing").mkdir()
    session, blog = Claude(home, cwd=drafts).user("kiwi chapter"), clone("blog")
    cli("notes", "add", "kiwi plot", "--title", "Plot", "--project", drafts)
    book = drafts.rename(home / "writing/book")
    assert cli.json("projects")["projects"][0]["folder"] is None
    done = cli.json("projects", "move", "drafts", book)
    assert done == {"old": str(drafts), "new": str(book), "sessions": 1, "notes": 1, "warnings": []}
    assert resumes_in(memory, session) == str(book) and notes(cli, book) == ["Plot"]
    assert "chapter" in reminder(cli, book)

    session.path.unlink()
    cli("rebuild")
    for command in ("backup", "salvage"):
        cli(command, tmp_path / command)
        copy = Command(env | {"THREADKEEP_HOME": str(tmp_path / command)}, home)
        (listed,) = copy.json("projects")["projects"]
        assert (listed["folder"], listed["sessions"], listed["notes"]) == (str(book), 1, 1)

    Claude(home, cwd=book).user("kiwi chapter two")
    rule(store, sealed_projects=drafts)
    assert "kiwi" not in recalled(cli, blog, all_projects=True).replace("'kiwi'", "").replace('"kiwi"', "")
    rule(store)
    cli("forget", "--project", book, "--yes")
    assert cli.json("projects")["projects"] == [] and traces(store, "writing/book") == []


def test_what_cannot_be_repointed_is_refused(home, cli, clone):
    Claude(home, cwd=clone("shop")).user("kiwi")
    Claude(home, cwd="/one/drafts").user("kiwi")
    Claude(home, cwd="/two/drafts").user("kiwi")
    assert "remote" in cli("projects", "move", "shop", home, status=2).stderr
    assert "no folder" in cli("projects", "move", "/one/drafts", home / "nowhere", status=2).stderr
    assert "ambiguous" in cli("projects", "move", "drafts", home, status=1).stderr
    assert "no project" in cli("projects", "move", "nothing", home, status=1).stderr


def test_the_listing_takes_filters_and_hides_what_is_excluded(home, cli, clone):
    Claude(home, cwd=clone("shop")).user("kiwi")
    Pi(home, cwd=clone("blog", None)).user("kiwi")
    cli("notes", "add", "kiwi", "--project", clone("ideas", None))

    def listed(*words, **variables):
        return sorted(one["name"] for one in cli.json("projects", *words, **variables)["projects"])

    assert listed() == ["blog", "ideas", "shop"]
    assert (listed("--client", "pi"), listed("--project", "ideas")) == (["blog"], ["ideas"])
    assert listed("--since", "1h") == ["ideas"]
    assert listed(THREADKEEP_EXCLUDE_PROJECTS="shop,ideas") == ["blog"]
    assert "example.org/acme/shop · 1 session · 0 notes" in cli("projects").stdout


def test_a_folder_of_a_monorepo_narrows_a_filter(home, env, cli, memory, clone):
    shop, second = clone("shop"), clone("second")
    (shop / "docs").mkdir()
    Claude(home, cwd=shop / "api").user("kiwi ran")
    edit(Claude(home, cwd=second).user("kiwi touched"), "api/v1/cart.py")
    edit(Claude(home, cwd=shop).user("kiwi other"), "api-docs/cart.py")
    edit(Claude(home, cwd=clone("blog", None)).user("kiwi stranger"), "api/cart.py")
    cli("notes", "add", "kiwi tables", "--project", shop)
    memory.sync()
    for name in (shop / "api", "shop/api", "example.org/acme/shop/api/"):
        assert titles(memory, project=name) == ["kiwi ran", "kiwi touched"]
    assert len(memory.search("kiwi", project=shop / "api")) == 3
    assert len(titles(memory, project=shop / "docs")) == 3
    assert len(Command(env, shop / "api").json("sessions", "--project", ".")["sessions"]) == 3
    for part in (shop / "api", shop / "deleted"):
        assert "only a part" in cli("forget", "--project", part, "--yes", status=2).stderr


@pytest.mark.parametrize(
    ("file", "is_found"),
    [
        *((file, True) for file in ("api/", "api/v1/", "v1/a_b.py:8", "a_b.py:8:14", "./api/v1/a_b.py:8-20")),
        *((file, True) for file in ("/work/shop/api", "/work/shop/api/", "/work/shop/api/v1/a_b.py:8")),
        *((file, False) for file in ("pi/", "API/", "a_b.py/", "a%b.py", "b.py", "/shop/api/", "/work/sh")),
    ],
)
def test_a_file_filter_takes_a_folder_or_a_line(home, memory, file, is_found):
    edit(Claude(home, cwd="/work/shop").user("kiwi"), "api/v1/a_b.py")
    memory.sync()
    assert bool(titles(memory, file=file)) == is_found


WINDOWS = ["D:\\Bäckerei", "d:/bäckerei/", "/mnt/d/BÄCKEREI", "\\\\?\\D:\\Bäckerei"]


def test_paths_from_windows_work_in_filters(home, cli, memory):
    session = edit(Claude(home, cwd="D:\\Bäckerei").user("kiwi oven"), "src\\Timer.go")
    Claude(home, cwd="d:\\bäckerei").user("kiwi flour")
    Claude(home, cwd="D:\\Bäckerei2").user("kiwi stranger")
    memory.sync()
    for name in (*WINDOWS, "bäckerei"):
        assert titles(memory, project=name) == ["kiwi flour", "kiwi oven"]
    assert len(titles(memory, project="D:\\")) == 3
    assert titles(memory, project="D:\\Bäckerei\\src") == ["kiwi oven"]
    for file in ("src/timer.go", "src\\Timer.go:3", "SRC\\", *(f"{top}/src/timer.go" for top in WINDOWS)):
        assert titles(memory, file=file) == ["kiwi oven"]
    assert resumes_in(memory, session) == "/mnt/d/Bäckerei"
    assert "oven" in reminder(cli, "/mnt/d/bäckerei")
    assert sorted(one["sessions"] for one in cli.json("projects")["projects"]) == [1, 2]


@pytest.mark.parametrize("named", [*WINDOWS, "bäckerei", "D:\\Bäck*", "D:\\Bäckerei\\**"])
def test_a_seal_holds_for_paths_from_windows(home, store, cli, named):
    Claude(home, cwd="D:\\Bäckerei\\src").user("kiwi salaries")
    Claude(home, cwd="/mnt/d/Bäckerei").user("kiwi salaries too")
    Pi(home, cwd="D:\\blog").user("go").shell("cd /d/Bäckerei && cat pay.csv", "kiwi salaries seen")
    Pi(home, cwd="D:\\blog").user("go").shell("cd ../Bäckerei && cat pay.csv", "kiwi salaries read")
    Claude(home, cwd="D:\\blog").user("kiwi recipes")
    rule(store, sealed_projects=named)
    reply = recalled(cli, repository(home / "blog"), all_projects=True)
    assert "recipes" in reply and "salaries" not in reply


@pytest.mark.parametrize("host", ["wsl$", "wsl.localhost"])
def test_a_folder_that_windows_reached_in_wsl_is_this_machines(home, store, cli, memory, clone, host):
    shop = clone("shop")
    shared = f"\\\\{host}\\Ubuntu" + str(shop).replace("/", "\\")
    session = edit(Claude(home, cwd=f"{shared}\\api").user("kiwi salaries"), "cart.py")
    memory.sync()
    assert [one.project for one in memory.sessions(project=shared)] == [str(shop)]
    assert titles(memory, file=shop / "api/cart.py") == ["kiwi salaries"]
    assert resumes_in(memory, session) == str(shop / "api")
    shutil.rmtree(shop)
    rule(store, sealed_projects=shop)
    assert "salaries" not in recalled(cli, clone("blog", None), all_projects=True)
