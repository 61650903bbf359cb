"""Show each agent's sessions, whether it is connected, and every gap with its remedy. It changes nothing.

  threadkeep doctor
  threadkeep doctor --deep

Exits with 3 if there is a gap or a problem.
"""

from argparse import ArgumentParser, Namespace
from textwrap import fill

from threadkeep.api import maintenance
from threadkeep.api.view import View
from threadkeep.base.model import count_text, size_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.reports import print_gaps, print_hub
from threadkeep.cli.terminal import DONE, GAPS, one_line, place, styled, when
from threadkeep.upkeep.doctor.hook_counts import HookCount
from threadkeep.upkeep.doctor.report import ClientReport, Report

CREATES_NOTHING = True

_CONNECTIONS = {
    "not connected": "not connected (`threadkeep setup` does it)",
    "connected": "connected",
    "outdated": "connected (`threadkeep setup` would update it)",
    "broken": "connected, but its hooks and server cannot start",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--deep", action="store_true", help="also read and verify the whole store")
    parser.add_argument(
        "--acknowledge",
        nargs="?",
        const="",
        metavar="PATH",
        help="warn no more of the gaps, or of one file's",
    )
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    if options.acknowledge is not None:
        maintenance.acknowledge_gaps(view.store, options.acknowledge)
    report = maintenance.diagnose(view.store, options.deep)
    terminal.print_json(report) if options.json else _print(report, view.settings.home)
    return DONE if report.healthy else GAPS


def _print(report: Report, home: str) -> None:
    size = size_text(report.store_bytes) if report.store_bytes else "not made yet"
    print(f"Store:    {place(report.store, home)} ({size})")
    print(f"Settings: {place(report.config, home)}")
    if any(count.runs or not count.is_on for count in report.hints):
        print(f"Hints:    {'; '.join(map(_count_text, report.hints))}")
    if report.hub:
        print_hub(report.hub)
    print()
    width = max((len(client.client) for client in report.present()), default=0)
    for client in report.present():
        _print_client(client, home, width)
    if absent := report.absent():
        print(styled(fill(f"Agents not found: {', '.join(absent)}", 100, break_on_hyphens=False), "dim"))
    print()
    for warning in report.warnings:
        print(styled("note:", "yellow"), one_line(warning, 4096))
    for problem in report.problems:
        print(styled("problem:", "red"), one_line(problem, 4096))
    for gap in report.acknowledged:
        print(styled(one_line(f"acknowledged: {gap.path}: {gap.cause}", 4096), "dim"))
    print_gaps(report.gaps)
    if report.healthy and not report.acknowledged:
        is_behind = any(client.files_waiting for client in report.clients)
        print(styled("No gaps in what is synced so far." if is_behind else "No gaps.", "green"))


def _count_text(count: HookCount) -> str:
    spoke = f"spoke {count.spoke:,} of {count_text(count.runs, 'time')}"
    return f"{count.kind} {spoke if count.is_on else 'is off'}"


def _print_client(client: ClientReport, home: str, width: int) -> None:
    details = [count_text(client.sessions, "session")] if client.stores or client.sessions else []
    if client.only_here:
        details.append(f"{client.only_here:,} only in threadkeep")
    if client.last_activity:
        details.append(f"last active {when(client.last_activity)}")
    if client.files_waiting:
        details.append(f"{count_text(client.files_waiting, 'file')} to sync")
    if client.excluded:
        details.append("excluded")
    elif client.connection:
        details.append(_CONNECTIONS[client.connection])
    print(styled(f"{client.client:<{width}} ", "bold"), ", ".join(details))
    for store in client.stores:
        print(f"{'':<{width}}  {place(store, home)}")
    if client.unknown_records:
        types = ", ".join(f"{name} ({count})" for name, count in sorted(client.unknown_records.items()))
        print(f"{'':<{width}}  unknown record types: {one_line(types, 1000)}")
