"""The web page on the 433 MB profile: a search, the largest session, and an idle server.

python benchmarks/web.py WORK
"""

import argparse
import os
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlencode, urlsplit

from harness import THREADKEEP, Table, milliseconds, percentile, profile, run
from playwright.sync_api import sync_playwright

from threadkeep import Memory

TOKEN = "benchmark"
IDLE_SECONDS = 60
PAINTED = """new Promise((done) => new PerformanceObserver((seen) => {
    for (const paint of seen.getEntriesByName("first-contentful-paint")) done(paint.startTime);
}).observe({ type: "paint", buffered: true }))"""


def fetch(connection: HTTPConnection, path: str, **values: str) -> float:
    def get() -> None:
        connection.request("GET", f"{path}?{urlencode(values)}", headers={"Authorization": f"Bearer {TOKEN}"})
        reply = connection.getresponse()
        if not reply.read() or reply.status != 200:
            raise SystemExit(f"{path} answered {reply.status}")

    return milliseconds(get)


def search_page(table: Table, connection: HTTPConnection, queries: list[str]) -> None:
    times = []
    for query in queries * 3:
        times.append(fetch(connection, "/", q=query))
        time.sleep(0.1)  # As a person types. A burst would hide the work that is done only now and then.
    table.at_most("search page, p95 ms", percentile(times, 95), 50, f"p50 {median(times):.0f} ms")


def first_screen(table: Table, connection: HTTPConnection, link: str, name: str, chromium: str) -> None:
    served = median(fetch(connection, "/session", ref=name) for _ in range(9))
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page, times = browser.new_page(), []
        page.goto(link)
        for _ in range(9):
            time.sleep(1)
            page.goto(f"{link.partition('/?')[0]}/session?{urlencode({'ref': name})}")
            times.append(page.evaluate(PAINTED))
    detail = f"slowest {max(times):.0f} ms; served in {served:.0f} ms"
    table.at_most("largest session, median ms to first paint", median(times), 300, detail)


def idle(table: Table, pid: int) -> None:
    def used() -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(IDLE_SECONDS)
    table.at_most("idle server, % of a core", 100 * (used() - before) / IDLE_SECONDS, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--chromium", default="/usr/bin/chromium")
    options, table = parser.parse_args(), Table()
    home, truth = profile(options.work, "claude-code")
    env = {
        "HOME": str(home.resolve()),
        "THREADKEEP_HOME": str(options.work / "web-store"),
        "THREADKEEP_TOKEN": TOKEN,
    }
    run([THREADKEEP, "sync"], env)
    with Memory.open(env=env) as memory:
        largest = max(memory.sessions(), key=lambda session: session.messages)
    print(f"The largest session has {largest.messages:,} messages. Load: {os.getloadavg()[0]:.1f}")
    with subprocess.Popen(
        [THREADKEEP, "serve", "--port", "0"], env=env, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            link = server.stdout.readline().split()[1]
            connection = HTTPConnection(urlsplit(link).netloc)
            fetch(connection, "/api/v1/sessions")
            search_page(table, connection, [query["query"] for query in truth["queries"]])
            first_screen(table, connection, link, f"{largest.client}:{largest.id}", options.chromium)
            idle(table, server.pid)
        finally:
            server.terminate()
    table.finish()


if __name__ == "__main__":
    main()
