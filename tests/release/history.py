"""The invented history that `make.py` gives to a release. Tests read the pinned copy, and never run this."""

import base64
import json
import random
from datetime import UTC, datetime

from agents import (
    FIRST_WRITERS,
    Claude,
    Codex,
    Gemini,
    Hermes,
    OpenClaw,
    OpenClawDatabase,
    OpenCode,
    Pi,
    Prime,
)
from agents.base import line
from agents.files import save
from exports import CHATGPT, CLAUDE, PLAIN

from release.pinned import SHOP

FORGOTTEN_TEXT = "quagga-7731-stripes"


def write_agents(home):
    """Each writer's root, fork and sub-agent, named after the writer, and some sessions of other kinds."""
    save(home / "shop/.git/config", '[remote "origin"]\n\turl = git@example.com:acme/shop.git\n')
    for Agent in FIRST_WRITERS:
        name = Agent.__name__.lower()
        options = {"cwd": SHOP} | ({"agent": "ops"} if Agent is OpenClawDatabase else {})
        root = Agent(home, id=session_id(name, "root"), **options)
        root.user(f"why does the {name} importer stall?").reason("perhaps a deadlock")
        root.shell("pg_isready --timeout 3", "socket refused")
        root.tool("edit", {"file_path": f"{SHOP}/src/cart.py"}, "ok").assistant("The café's pool is 空.")
        Agent(home, id=session_id(name, "fork"), fork_of=root, **options).user("try a larger pool")
        if Agent.has_subagents:
            child = Agent(home, id=session_id(name, "child"), parent=root, **options)
            child.user("count the connections").assistant("There are nine.")
        root.compact("The pool ran dry.").user("raise the limit").rename(f"Importer {name}")

    data = base64.b64encode(random.Random(1).randbytes(3000)).decode()
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
    Claude(home, id="screenshot", cwd=SHOP).user([{"type": "text", "text": "see this screenshot"}, image])
    Codex(home, id="diary", cwd=home / "diary").user("a private thought on marmots")
    OpenClaw(home, id="chat", cwd=SHOP, key="agent:main:signal:direct:7").user("a chat about otters")
    # Only its debug trace says whose chat a reset transcript was.
    reset = OpenClaw(home, id="reset", cwd=SHOP, store=home / "lost.json").user("a chat before a reset")
    trace = {"sessionId": reset.id, "sessionKey": "agent:main:telegram:direct:9"}
    save(reset.path.with_name("reset.trajectory.jsonl"), line(trace))
    reset.path.rename(f"{reset.path}.reset.2026-03-14T13-00-00.000Z")
    (home / "lost.json").unlink()
    Hermes(home, id="profile", cwd=SHOP, root=home / ".hermes/profiles/work").user("from a profile")
    parent = Prime(home, id="ledger-parent", cwd=SHOP).user("split the work")
    Prime(home, id="ledger-child", cwd=SHOP, parent=parent, era="ledger", name="half").user("take a half")


def session_id(writer, role):
    """Gemini CLI names a file by the first eight characters."""
    return f"{role}-{writer}"


def write_what_is_forgotten(home):
    """All that goes mentions a quagga."""
    session = Claude(home, id="gone-session", cwd=SHOP).user("a quagga in a session")
    Claude(home, id="gone-child", cwd=SHOP, parent=session).user("a quagga in its sub-agent")
    Codex(home, id="gone-project", cwd=home / "secret").user("a quagga in a project")
    Pi(home, id="lost-text", cwd=SHOP).user(f"the door opens to {FORGOTTEN_TEXT} only")
    Pi(home, id="gone-faded", cwd=SHOP, at=datetime(2026, 2, 10, 9, tzinfo=UTC)).user("a quagga that day")
    cut = Claude(home, id="lost-period", cwd=SHOP, at=datetime(2026, 2, 10, 10, tzinfo=UTC))
    cut.user("a quagga on the first day").at = datetime(2026, 2, 12, 10, tzinfo=UTC)
    cut.user("an okapi two days later")
    Codex(home, id="expired", cwd=SHOP, at=datetime(2012, 1, 1, tzinfo=UTC)).user("an ancient dodo")


def write_exports(home):
    for name, export in {"chatgpt": CHATGPT, "claude-web": CLAUDE, "custom": PLAIN}.items():
        save(home / f"exports/{name}.json", json.dumps(export))


def write_what_is_damaged(home):
    """Only `herbs` has the word "Sage", and only `future` is within an hour of now or later."""
    Claude(home, id="herbs", cwd=SHOP).user("Sage suits the soup").assistant("So does thyme.")
    for Agent in (Claude, Codex, Gemini, Hermes, OpenCode, Pi):
        session = Agent(home, id=f"plain-{Agent.__name__.lower()}", cwd=SHOP)
        session.user("why does the importer stall?").assistant("Read the error message and its usage line.")
    Hermes(home, id="future", cwd=SHOP, at=datetime(2099, 1, 1, tzinfo=UTC)).user("my clock is wrong")
