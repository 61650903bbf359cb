"""A hub under twenty clients: pushing, searching, and recall beside a local store's.

python benchmarks/hub.py WORK --engine opensearch --messages 100000 --locomo FILE

It starts its own servers, as the tests do. All twenty users are in one team, and each shares three of their
four projects, so every search covers three quarters of the hub.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

import coding_history
import locomo
import msgspec
from harness import Table, milliseconds, percentile, size_of
from make_profile import FIRST_DAY, TOOL_STYLES, Author

from threadkeep import Memory
from threadkeep.remote import wire
from threadkeep.search.engine import GUESSES

sys.path.append(str(Path(__file__).parent.parent / "tests/support"))
from hub_fixtures import Hub, User, new_database, own_server, running
from hub_history import Mirror
from hub_servers import OpenSearch, Postgres

CLIENTS, PROJECTS, SESSION_MESSAGES, BATCH_SESSIONS = 20, 4, 200, 5
SEARCH_SECONDS, PAUSE_SECONDS = 20, 2


def project_of(user: int, number: int) -> wire.Project:
    name = f"service-{(user + number % PROJECTS) % CLIENTS}"
    return wire.Project(f"/home/dev/{name}", f"example.com/acme/{name}")


def make_session(author: Author, name: str, project: wire.Project) -> wire.PushedSession:
    """A prompt, a reply, then three calls with their output, over and over."""
    rng, language, messages, prose = author.rng, author.language, [], 0
    began = int(1000 * (FIRST_DAY + rng.uniform(0, 170 * 86_400)))
    for number in range(SESSION_MESSAGES):
        step, scale, tool = number % 8, min(rng.lognormvariate(0, 1), 50), rng.choice(list(TOOL_STYLES))
        if step < 2:
            role, label, text = (
                ("user", "assistant")[step],
                "",
                language.prose(int((100, 300)[step] * scale) + 1),
            )
            prose += 1
        elif step % 2:
            role, label, text = "tool", "output", language.tool_text(TOOL_STYLES[tool], int(600 * scale))
        else:
            role, label, text = "tool", tool, language.words(rng.randint(2, 12))
        ref, turn = f"m{rng.getrandbits(63):016x}", prose * (step < 2)
        messages.append(wire.PushedMessage(ref, role, began + 8000 * number, text, number, turn, label=label))
    author.samples += [(name, message.text) for message in messages[1:80:8]]
    title = messages[0].text[:60]
    return wire.PushedSession(
        "claude-code", name, project, began, messages[-1].time, title, messages=messages
    )


def make_history(work: Path, messages: int) -> tuple[Path, Any]:
    """A file of batches for each user, and queries. Made once, so that making it slows no push."""
    folder = work / f"hub-{messages}"
    if not (truth := folder / "queries.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        author, characters = Author(random.Random(1)), 0
        each = -(-messages // (CLIENTS * SESSION_MESSAGES))
        for user in range(CLIENTS):
            sessions = [make_session(author, f"{user}-{n}", project_of(user, n)) for n in range(each)]
            characters += sum(len(message.text) for one in sessions for message in one.messages)
            batches = (sessions[n : n + BATCH_SESSIONS] for n in range(0, each, BATCH_SESSIONS))
            lines = msgspec.json.Encoder().encode_lines(wire.Batch("laptop", batch) for batch in batches)
            (folder / f"{user}.jsonl").write_bytes(lines)
        # So many that few are asked twice.
        queries = [query["query"] for _ in range(100) for query in author.queries()]
        truth.write_text(json.dumps({"characters": characters, "queries": queries}))
    return folder, json.loads(truth.read_text())


def ask(connection: HTTPConnection, user: User, path: str, body: bytes | None = None) -> Any:
    headers = {"Authorization": f"Bearer {user.token}"}
    connection.request("POST" if body else "GET", f"{wire.PREFIX}/{path}", body, headers)
    reply = connection.getresponse()
    if reply.status != 200:
        raise SystemExit(f"{path} answered {reply.status}: {reply.read()!r}")
    return msgspec.json.decode(reply.read())


def together(users: list[User], act: Callable[[int, Callable[..., Any]], Iterator[Any]]) -> list[Any]:
    """Each user acts on a thread and a connection of their own. Returns all that they yield."""

    def one(number: int) -> list[Any]:
        with closing(HTTPConnection("127.0.0.1", users[number].port, timeout=300)) as connection:
            return list(act(number, partial(ask, connection, users[number])))

    with ThreadPoolExecutor(len(users)) as pool:
        return [value for values in pool.map(one, range(len(users))) for value in values]


def pushing(table: Table, hub: Hub, users: list[User], folder: Path) -> int:
    """The clock stops when the last message can be found."""

    def send(number: int, ask: Callable[..., Any]) -> Iterator[int]:
        with open(folder / f"{number}.jsonl", "rb") as batches:
            yield from (ask("push", batch)["stored"] for batch in batches)

    began = time.perf_counter()
    stored, acknowledged = sum(together(users, send)), time.perf_counter() - began
    while "threadkeep_hub_index_lag_seconds 0.0\n" not in hub.get("/metrics").text:
        time.sleep(0.5)
    detail = f"{stored:,} messages; acknowledged at {stored / acknowledged:.0f} a second"
    table.at_least(
        "pushed and searchable, messages a second", stored / (time.perf_counter() - began), 3000, detail
    )
    for number, user in enumerate(users):
        for shared in range(PROJECTS - 1):
            user.api("POST", "shares", wire.Share(project_of(number, shared).key, "all", True))
    return stored


def search_times(users: list[User], queries: list[str], seconds: float, pause: float = 0) -> list[float]:
    def search(number: int, ask: Callable[..., Any]) -> Iterator[float]:
        def find() -> None:
            query = rng.choice(queries)
            if warnings := ask(f"search?{urlencode({'q': query})}")["warnings"]:
                assert warnings[0] in GUESSES, (query, warnings)

        rng, deadline = random.Random(), time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(rng.uniform(0, 2 * pause))
            yield milliseconds(find)

    return together(users, search)


def searching(table: Table, users: list[User], queries: list[str]) -> None:
    search_times(users, queries, SEARCH_SECONDS)  # A JVM takes a while to compile itself.
    for name, clients, pause in (
        (f"{CLIENTS} clients that never pause", users, 0),
        (f"{CLIENTS} clients that pause {PAUSE_SECONDS} s", users, PAUSE_SECONDS),
        ("one client", users[:1], 0),
    ):
        times = search_times(clients, queries, SEARCH_SECONDS, pause)
        detail = f"p50 {median(times):.0f} ms; {len(times) / SEARCH_SECONDS:.0f} searches a second"
        table.at_most(f"search p95 ms, {name}", percentile(times, 95), 200, detail)


def recalling(table: Table, hub: Hub, name: str, homes: list[Callable[[Path], Any]]) -> None:
    """Each home is a user of its own, beside all that was pushed before."""
    here, there = [], []
    for number, write_home in enumerate(homes):
        with tempfile.TemporaryDirectory() as home, Memory.open(env={"HOME": home}) as memory:
            questions, mirror = write_home(Path(home)), Mirror(memory, hub.add_user(f"{name}-{number}"))
            mirror.sync()
            here += [coding_history.recall(memory, question) for question in questions]
            there += [coding_history.recall(mirror, question) for question in questions]
    local, remote = coding_history.mean(here), coding_history.mean(there)
    for field in ("turns_at_10", "sessions_at_5"):
        ours, theirs = getattr(local, field), getattr(remote, field)
        detail = f"{theirs:.1f} against {ours:.1f}, {len(here)} questions"
        table.at_most(f"{name} {field}, points below local", ours - theirs, 2, detail)


def print_sizes(hub: Hub, index: Path, messages: int, characters: int) -> None:
    with hub.operating() as db:
        (database,) = db.execute("SELECT pg_database_size(current_database())").fetchone()
    sizes = {"text": characters, "PostgreSQL": database, "one copy of the index": size_of(index)}
    print("Bytes a message:", ", ".join(f"{name} {size / messages:.0f}" for name, size in sizes.items()))
    status = Path(f"/proc/{hub.process.pid}/status").read_text()
    print(f"The hub's peak memory: {int(status.split('VmHWM:')[1].split()[0]) // 1000} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--engine", default="embedded", choices=("embedded", "opensearch"))
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--locomo", type=Path, help="conversations in LoCoMo's format, for recall")
    options, table = parser.parse_args(), Table()
    folder, truth = make_history(options.work, options.messages)
    with ExitStack() as stack:
        place = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.work))).resolve()
        variables, index = {"THREADKEEP_HUB_REQUESTS_PER_MINUTE": "0"}, place
        if options.engine == "opensearch":
            cluster = stack.enter_context(own_server(OpenSearch))
            variables["THREADKEEP_HUB_OPENSEARCH_URLS"], index = cluster.urls(), cluster.folder / "0/data"
        database = new_database(stack.enter_context(own_server(Postgres)))
        hub = stack.enter_context(running(place, database, **variables))
        users = [hub.add_user(f"user-{number}", "all") for number in range(CLIENTS)]
        print(f"{options.engine}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
        stored = pushing(table, hub, users, folder)
        searching(table, users, truth["queries"])
        print_sizes(hub, index, stored, truth["characters"])
        recalling(table, hub, "coding", [coding_history.write_home])
        if options.locomo:
            samples = json.loads(options.locomo.read_bytes())
            recalling(table, hub, "LoCoMo", [partial(locomo.write_home, sample=one) for one in samples])
    table.finish()


if __name__ == "__main__":
    main()
