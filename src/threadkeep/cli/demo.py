"""An invented history, for trying threadkeep on a machine that has none."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from tempfile import TemporaryDirectory

from threadkeep.base.model import Json
from threadkeep.tuples import NamedTuple


class _Story(NamedTuple):
    """A turn is someone's words, `$` with a command and its output, `edit` with a file and two texts, or
    `todo` with the tasks that are left.
    """

    client: str
    id: str
    project: str
    days_ago: int
    title: str
    turns: tuple[tuple[str, ...], ...]


_STORIES = (
    _Story(
        "claude-code", "5d1c0a52-8f0e-4c57-9a41-0d2f6b7e3a10", "shop", 41, "Carts vanish after a deploy",
        (
            ("user", "Customers say that their carts vanish after every deploy. Can you find out why?"),
            ("$", "redis-cli info memory", "used_memory_human:1.98G\nmaxmemory_policy:allkeys-lru"),
            ("assistant", "Carts share one Redis with the page cache, so warming the cache evicts them."),
            ("user", "Do we need Redis at all? We already run Postgres."),
            (
                "assistant",
                "No. I suggest we drop Redis: carts must survive restarts, we see only 40 writes a second, "
                "and a Postgres table gives us one system fewer to back up.",
            ),
            ("$", "pytest tests/test_cart_store.py", "Exit code 2\nImportError: No module named psycopg2"),
            ("assistant", "The Postgres driver is missing, since only the reports needed it so far."),
            ("$", "pip install psycopg2-binary", "Successfully installed psycopg2-binary-2.9.10"),
            ("$", "pytest tests/test_cart_store.py", "14 passed in 2.31s"),
            ("assistant", "CartStore now writes to the carts table, and Redis is out of docker-compose.yml."),
        ),
    ),
    _Story(
        "claude-code", "a83e77c4-1b6d-4e09-b5c2-7c90e4f1d826", "shop", 9, "Totals are one cent off",
        (
            ("user", "Invoice totals are sometimes one cent off. See src/billing/totals.py."),
            ("$", "pytest -k rounding", "FAILED test_three_items - AssertionError: 10.07 != 10.08"),
            ("assistant", "sumLineItems adds floats. We now use Decimal, and round once for each invoice."),
            (
                "edit", "/demo/shop/src/billing/totals.py",
                "def sumLineItems(items):\n    return sum(round(item.price, 2) for item in items)\n",
                "def sumLineItems(items):\n    return round(sum(Decimal(item.price) for item in items), 2)\n",
            ),
            ("$", "git commit -am 'Round only once'", "[main 7c1e9b4] Round only once"),
            ("assistant", "Totals now add Decimals and round once, so three items come to 10.08."),
        ),
    ),
    _Story(
        "claude-code", "c7f2b913-4a58-4d6e-8b07-e15a92d3c648", "shop", 1, "Add gift cards to the checkout",
        (
            ("user", "Add gift cards to the checkout. A card may pay for part of an order."),
            (
                "edit", "/demo/shop/src/checkout/payment.py",
                "def due(order):\n    return order.total\n",
                "def due(order):\n    return max(order.total - order.gift_balance, 0)\n",
            ),
            ("$", "pytest tests/checkout", "31 passed in 4.02s"),
            ("$", "git commit -am 'Let a gift card pay'", "[gift-cards 3fa81d0] Let a gift card pay"),
            ("todo", "Refund to the card when an order is cancelled", "Show the balance in the cart"),
            ("assistant", "A gift card now pays first, and the customer's usual method covers what is left."),
        ),
    ),
    _Story(
        "pi", "019c41f2-6a70-7d3b-8e55-42b1c9d0e7aa", "infra", 38, "Retire the cache servers",
        (
            ("user", "The shop dropped Redis on Tuesday. What can we switch off?"),
            ("$", "terraform plan -target=module.cache", "Plan: 0 to add, 0 to change, 3 to destroy."),
            ("assistant", "Both cache nodes and their alarm can go, which saves about $180 a month."),
        ),
    ),
    _Story(
        "pi", "019c9b07-33e1-70c4-a2d8-5f6e8a1b04c3", "infra", 1, "Nightly backup times out",
        (
            ("user", "The nightly backup has timed out three days in a row."),
            ("$", "journalctl -u backup --since yesterday", "pg_dump: error: statement timeout"),
            ("assistant", "A report holds a lock at 02:00. The backup now runs at 03:30, with --no-sync."),
        ),
    ),
)  # fmt: skip


@contextmanager
def demo_environment() -> Iterator[dict[str, str]]:
    """An environment whose home holds the stories. Home and store are removed afterwards."""
    today = datetime.now(UTC).replace(hour=9, minute=0, second=0, microsecond=0)
    with TemporaryDirectory(prefix="threadkeep-demo-") as home:
        for story in _STORIES:
            is_claude = story.client == "claude-code"
            folder = os.path.join(
                home, ".claude/projects" if is_claude else ".pi/agent/sessions", story.project
            )
            os.makedirs(folder, exist_ok=True)
            began = today - timedelta(days=story.days_ago)
            with open(f"{folder}/{story.id}.jsonl", "w") as file:
                for number, record in enumerate(_as_claude(story) if is_claude else _as_pi(story)):
                    stamp = {"timestamp": (began + timedelta(minutes=number)).isoformat()}
                    print(json.dumps(record | stamp | {"cwd": f"/demo/{story.project}"}), file=file)
        yield {"HOME": home}


def _as_claude(story: _Story) -> Iterator[Json]:
    yield {"type": "custom-title", "customTitle": story.title}
    for number, (role, text, *rest) in enumerate(story.turns):
        if role == "$":
            yield from _claude_call(number, "Bash", {"command": text}, rest[0], None)
        elif role == "edit":
            written = {"file_path": text, "content": rest[1]}
            yield from _claude_call(
                number, "Write", written, "Done", {"filePath": text, "originalFile": rest[0]}
            )
        elif role == "todo":
            tasks = [{"content": task, "status": "pending"} for task in (text, *rest)]
            yield from _claude_call(number, "TodoWrite", {"todos": tasks}, "Noted", None)
        elif role == "assistant":
            names = ("input_tokens", "output_tokens", "cache_read_input_tokens")
            usage = dict(zip(names, _tokens(number, text), strict=True))
            reply = {"id": f"{story.id}-{number}", "model": "claude-opus-4-6", "usage": usage}
            yield {"type": role, "message": {"content": text, **reply}}
        else:
            yield {"type": role, "message": {"content": text}}


def _claude_call(number: int, tool: str, arguments: Json, output: str, details: Json) -> Iterator[Json]:
    call = {"type": "tool_use", "id": f"call-{number}", "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
    result["is_error"] = output.startswith("Exit code")
    yield {"type": "assistant", "message": {"content": [call]}}
    yield {"type": "user", "message": {"content": [result]}, "toolUseResult": details}


def _as_pi(story: _Story) -> Iterator[Json]:
    yield {"type": "session", "id": story.id}
    yield {"type": "session_info", "name": story.title}
    for number, (role, text, *output) in enumerate(story.turns):
        message: dict[str, Json] = {"role": role, "content": text}
        if output:
            message = {"role": "bashExecution", "command": text, "output": output[0]}
        elif role == "assistant":
            usage = dict(zip(("input", "output", "cacheRead"), _tokens(number, text), strict=True))
            message |= {"model": "gpt-5", "usage": usage}
        yield {"type": "message", "id": f"{story.id}-{number}", "message": message}


def _tokens(number: int, reply: str) -> tuple[int, int, int]:
    """Fresh input, output and cached input, of sizes that an agent's work has."""
    return 170 * len(reply), 60 * len(reply), 95_000 * number
