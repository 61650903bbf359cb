"""What every agent must make of hints, given an earlier session of another agent in its project."""

import html
import json
import re

from agents import Claude
from helpers import eventually, sql

from threadkeep.upkeep.doctor import hook_failures

MARK = "[threadkeep recall]"
FAILURE_HINT = f"{MARK} This error"
SKILL = r"threadkeep/SKILL\.md|threadkeep: Search and save"
TASK = "The webhook sender retries forever when the merchant endpoint answers 410 Gone."
DONE = "The webhook sender now gives up on 410 Gone: the merchant has removed that endpoint for good."
AGAIN = "The webhook sender still retries when a merchant endpoint is gone, says Ottoline."
UNRELATED = "Our dashboard needs a chart of refunds by week, in the brand's colours."
COMMAND, REMEDY = "./itest", "docker compose up -d testdb"
ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5433"
PASSING, WARNING = "./smoke", "Error: the gateway's certificate has expired"
OTHER_WORK = (
    ("Add a dark theme to the settings page.", "The settings page has a dark theme, stored in a cookie."),
    ("Invoices round each line.", "Invoices now round once, on the total, using Decimal."),
    ("Upgrade the linter.", "The linter is upgraded, and three unused imports are gone."),
)


def write_past(stage):
    for request, reply in (*OTHER_WORK, (TASK, DONE)):
        Claude(stage.home, cwd=stage.project).user(request).shell("make", "ok").assistant(reply)
    # Today the second prints its error again, but passes.
    for command, error, remedy, code in ((COMMAND, ERROR, REMEDY, 2), (PASSING, WARNING, "make certs", 0)):
        session = Claude(stage.home, cwd=stage.project).user(f"Run {command}.")
        session.tool("Bash", {"command": command}, f"Exit code 2\n{error}", is_error=True)
        session.tool("Bash", {"command": remedy}, "Done.").tool("Bash", {"command": command}, "12 passed")
        stage.write(f"shop/{command}", f'#!/bin/sh\necho seed | tr s w\necho "{error}"\nexit {code}\n')
        (stage.project / command).chmod(0o755)
    stage.cli("sync")


def headings(text):
    return set(re.findall(rf"{re.escape(MARK)} .*", text))


def assert_hints_are_heard(stage, say, shell):
    """`shell` gives the prompt that makes the model run a command."""

    def heard(prompt):
        say(prompt)
        return html.unescape(stage.heard())  # Gemini CLI escapes what a hook says.

    (start,) = headings(text := heard("Good morning."))
    assert re.search(SKILL, text)
    assert headings(heard(UNRELATED)) <= {start}
    assert headings(text := heard(shell(PASSING))) <= {start} and "weed" in text
    assert f"> Concluded: {DONE}" not in text and f"> Concluded: {DONE}" in heard(AGAIN)
    assert FAILURE_HINT in (text := heard(shell(COMMAND))) and REMEDY in text.partition(FAILURE_HINT)[2]
    assert heard(shell(COMMAND)).count(FAILURE_HINT) == 1


def assert_indexed_without_hints(stage, client):
    """Nothing but the agent's own hooks and server may have synced."""
    query = "SELECT 1 FROM calls JOIN sessions ON id = session WHERE exit_code = 2 AND result"
    eventually(lambda: len(sql(stage.store, query)) == 4)
    (prompt,) = stage.cli.json("search", "Ottoline", "--client", client)["hits"]
    shown = stage.cli.json("show", prompt["session"], "--all", "--full")["messages"]
    assert (AGAIN, "user") in [(message["text"], message["role"]) for message in shown]
    assert sum("weed" in message["text"] and ERROR in message["text"] for message in shown) == 2
    assert not any(quoted in json.dumps(shown) for quoted in (MARK, DONE, REMEDY, "hook_context"))
    assert hook_failures.recent(str(stage.store)) == []
