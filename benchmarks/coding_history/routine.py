"""Routine sessions that share the story's words and answer none of its questions."""

import random
from collections.abc import Iterator

_TOPICS = {
    "ledger": "worker, job queue, invoice, VAT report, webhook, payments table, refund, export, migration, "
    "database connection, statement, tax rate, customer",
    "storefront": "checkout, basket, product page, bundle, login cookie, shipping banner, image, redirect, "
    "price, delivery date, Node build, browser test, icon",
    "platform": "backup, alert, certificate, deploy, terraform state, subnet, docker image, cost report, "
    "restore, api service, region, runbook, release",
    "tracker": "daemon, gateway, geofence, frame, position, device, port, odometer, payload, truck report, "
    "socket, checksum, commit hook",
}
_SUFFIXES = {"ledger": "py", "storefront": "ts", "platform": "tf", "tracker": "rs"}
_REQUESTS = (
    "Can you tidy up the {a} code? The names are confusing.",
    "Why is the {a} test so long?",
    "Add logging around the {a}, and check the {b} while you are there.",
    "Where do we mention the {a} in the README?",
    "Please review my change to the {a} and the {b}.",
    "Do we have a test for the {a}?",
)
_REMARKS = (
    "Let me look at how the {a} is used.",
    "I'll read the {a} file first, then run the tests.",
    "The {a} and the {b} share a helper, so I will check both before changing anything.",
    "Now the {b}.",
    "That failed because of a typo in my edit to the {a}. Fixing the error and running it again.",
)
_ENDINGS = (
    "Done. I renamed two variables in the {a} and fixed a comment about the {b}. Behaviour is unchanged.",
    "The {a} looks fine. I removed an unused import, and all tests pass.",
    "Summary of the changes:\n- {a}: clearer names and a docstring\n- {b}: one more log line\n- {c}: sorted "
    "the imports\nNothing here needs a migration or a deploy. Tell me if you want the same for other files.",
)


def routine_sessions(count: int) -> Iterator[tuple[str, str, list[tuple[str, str]]]]:
    """Each is a project, a date, and pairs of a speaker and a text."""
    chance = random.Random(1)
    for _ in range(count):
        project = chance.choice(list(_TOPICS))
        topics = dict(zip("abc", chance.sample(_TOPICS[project].split(", "), 3), strict=True))
        lines = [("user", chance.choice(_REQUESTS).format(**topics))]
        for remark in chance.sample(_REMARKS, 2):
            command, output = _tool_use(chance, project, topics["a"])
            lines += [("assistant", remark.format(**topics)), ("$", command), (">", output)]
        lines.append(("assistant", chance.choice(_ENDINGS).format(**topics)))
        yield project, f"2026-{chance.randint(1, 3):02}-{chance.randint(1, 28):02}", lines


def _tool_use(chance: random.Random, project: str, topic: str) -> tuple[str, str]:
    others = chance.choices(_TOPICS[project].split(", "), k=chance.randint(4, 40))
    paths = [f"src/{other.replace(' ', '_')}.{_SUFFIXES[project]}" for other in others]
    verbs = ("load", "check", "update", "format", "count", "start", "verify", "build", "run", "keep")
    doings = [f"{chance.choice(verbs)} {other}" for other in others]
    outputs = {
        f"grep -rn '{topic}' src": [f"{path}: # {chance.choice(verbs)} the {topic}" for path in paths],
        "make test": [f"test_{doing.replace(' ', '_')} ... ok" for doing in doings],
        "git log --oneline": [f"{chance.getrandbits(28):07x} {doing.capitalize()}" for doing in doings],
        "make lint": [f"{path}: error: unused variable" for path in paths],
    }
    command = chance.choice(list(outputs))
    return command, "\n".join(outputs[command])
