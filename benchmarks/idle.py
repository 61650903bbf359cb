"""What MCP servers cost to start, and while nobody asks them anything. Linux only.

python benchmarks/idle.py WORK
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from harness import THREADKEEP, McpServer, Table, profile, run

_SERVERS, _IDLE_SECONDS, _STARTS = 10, 60, 11
_SDK = "import mcp.server.lowlevel, mcp.server.stdio, os; os._exit(0)"


@contextmanager
def listed_server(env: dict[str, str]) -> Iterator[McpServer]:
    """A server that has just listed its tools."""
    server = McpServer([THREADKEEP, "mcp"], env)
    try:
        server.greet()
        assert server.ask("tools/list")["tools"]
        yield server
    finally:
        server.stop()


def start_up(table: Table, env: dict[str, str]) -> None:
    ours, floor = [], []
    for _ in range(_STARTS):
        began = time.perf_counter()
        with listed_server(env):
            ours.append(time.perf_counter() - began)
        floor.append(run([sys.executable, "-c", _SDK], env).seconds)
    detail = f"{median(ours):.2f} s against {median(floor):.2f} s"
    table.at_most("tools listed, s after the SDK's import", median(ours) - median(floor), 0.3, detail)


def idling(table: Table, env: dict[str, str]) -> None:
    """Each has answered a search first, as a server in use has."""
    with ExitStack() as stack:
        servers = [stack.enter_context(listed_server(env)) for _ in range(_SERVERS)]
        for server in servers:
            server.call("memory_recall", query="error in the cache")
        time.sleep(5)
        before = sum(map(cpu_seconds, servers))
        time.sleep(_IDLE_SECONDS)
        share = 100 * (sum(map(cpu_seconds, servers)) - before) / _IDLE_SECONDS
        table.at_most("ten idle servers, % of a core together", share, 2)
        table.at_most("the largest of them, MB", max(map(resident_megabytes, servers)), 100)


def cpu_seconds(server: McpServer) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(server: McpServer) -> float:
    return (
        int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1])
        * os.sysconf("SC_PAGE_SIZE")
        / 1e6
    )


if __name__ == "__main__":
    work, table = Path(sys.argv[1]).resolve(), Table()
    env = {"HOME": str(profile(work, "claude-code")[0]), "THREADKEEP_HOME": str(work / "store")}
    run([THREADKEEP, "sync"], env)
    start_up(table, env)
    idling(table, env)
    table.finish()
