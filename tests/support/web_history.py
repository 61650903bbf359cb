"""A small history with something for every page, and script wherever text can go."""

from datetime import UTC, datetime, timedelta

from agents import Claude, Codex, Pi

from threadkeep import Memory

SECRET = "ghp_" + "a1B2" * 9
SCRIPT = "\"'></title></textarea></pre></text><script>alert(1)</script><img src=/planted onerror=alert(2)>"
MARKDOWN = (
    f"{SCRIPT}\n\n[click](javascript:alert(3)) [data](data:text/html,x) ![pixel](http://a.invalid/a.png) "
    f'[quoted](https://a.invalid/"onfocus="alert(4))\n\n```"><script>alert(5)</script>\n{SCRIPT}\n```\n\n'
    f"```html\n{SCRIPT}\n```"
)
ANSWER = """## The cause

Carts share one **Redis** with the page cache, so warming it evicts them.

| Store | Writes a second |
|---|--:|
| Postgres | 40 |

```python
def save(cart: Cart) -> None:
    db.execute("INSERT INTO carts VALUES (?)", cart.id)  # Survives a restart.
```
"""
PATCH = "*** Begin Patch\n*** Update File: src/tax.py\n@@\n-RATE = 19\n+RATE = 20\n*** End Patch"


def day(number):
    return datetime(2026, 3, 1, 12, tzinfo=UTC) + timedelta(days=number)


def write_history(home, env):
    carts = (
        Claude(home, id="carts", at=day(9)).rename("Carts vanish").user("Why do carts vanish after a deploy?")
    )
    carts.reason("Eviction fits the timing.").shell(f"redis-cli -a {SECRET} info", "policy:allkeys-lru")
    edit = {
        "file_path": "src/cart.py",
        "old_string": "import os\nstore = Redis()",
        "new_string": "import os\nstore = Table()",
    }
    carts.assistant(ANSWER).tool("Edit", edit, "edited").compact("We moved carts to Postgres.")
    carts.user("Thanks. Is the deploy safe now?")
    Claude(home, id="fork", fork_of=carts, at=day(10)).rename("Try SQLite instead").user("What about SQLite?")
    audit = Claude(home, id="audit", parent=carts, at=day(10)).user("Audit every shard")
    for number in range(300):
        Claude(home, id=f"shard{number}", parent=audit, at=day(10)).user(f"Inspect shard{number}x")
    long = Claude(home, id="long", cwd="/work/infra", at=day(2)).rename("A long night")
    for number in range(250):
        long.assistant(f"step{number}x is done")
    long.shell("cat big.log", "row\n" * 5000 + "the last row")
    Codex(home, id="tax", at=day(5)).user("Raise the tax rate").tool("apply_patch", {"input": PATCH}, "Done")
    pair = {
        "path": "src/rate.py",
        "edits": [{"oldText": "a = 1", "newText": "a = 2"}, {"oldText": "b = 1", "newText": ""}],
    }
    Pi(home, id="pair", cwd="/work/infra", at=day(5)).user("Tune the deploy").tool("edit", pair, "ok")
    hostile = (
        Claude(home, id="hostile", cwd=f"/work/{SCRIPT}", at=day(7)).rename(SCRIPT).user(f"xss {MARKDOWN}")
    )
    hostile.tool(SCRIPT, {"path": SCRIPT, "old_string": SCRIPT}, SCRIPT).shell(SCRIPT, SCRIPT).compact(
        MARKDOWN
    )
    hostile.assistant(MARKDOWN)
    for text in (SCRIPT, MARKDOWN):
        hostile.user(SCRIPT).tool("Write", {"file_path": "/work/odd/hostile.py", "content": text}, "ok")
    Claude(home, id="hostile-child", parent=hostile, at=day(7)).user(SCRIPT)
    gone = Claude(home, id="gone", at=day(0)).user("A deleted conversation")
    with Memory.open(env=env) as memory:
        memory.sync()
        notes = memory.notes
        notes.add(f"Deploy with `{SECRET}`.\n\nSee [the reason](/no-redis.md).", "Deploying", tags=["ops"])
        notes.add("It lost carts. See [backups](/backups.md) and [nothing](/missing.md).", "No Redis")
        notes.add("Nightly, at 03:30.", "Backups", description="When they run")
        notes.add("Prices are in cents.", "Money", project="/work/shop")
        notes.write("/hostile.md", b"---\ntype: Note\n---\nharmless\n")
        parts = {"title": SCRIPT, "description": SCRIPT, "tags": [SCRIPT], "body": MARKDOWN}
        notes.edit("/hostile.md", notes.read("/hostile.md").version, **parts)
        notes.delete(notes.add("Gone.", SCRIPT).path)
        agent = memory.create_session("Planner")
        agent.save_checkpoint(
            [{"role": "user", "content": f"Plan the launch with {SECRET}"}, {"role": SCRIPT}]
        )
    gone.path.unlink()
    return gone.path
