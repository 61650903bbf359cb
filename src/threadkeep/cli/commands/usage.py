"""Show tokens and their cost, by day, project, model, agent, session or author.

  threadkeep usage --since "last week"
  threadkeep usage --by model --project shop
  threadkeep usage --by session --csv > sessions.csv

A call counts once, however many forks copy it, and also after its agent has deleted the session.
Costs are list prices, or what the agent recorded. On a subscription they are not your bill.
"""

import re
import shutil
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from threadkeep.activity.figures import bar_sizes, cost_text, is_mostly_priced, tokens_text, usage_csv
from threadkeep.activity.results import UsageReport, UsageRow
from threadkeep.activity.usage import GROUPINGS, PERIODS
from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, place, styled

IS_PAGED = True

_HEADINGS = ("Input", "Output", "Cache read", "Cache write", "Cost")
_NAME_WIDTH, _BAR_WIDTH, _SHORTEST_BAR = 48, 30, 8
_UUID = r"[0-9a-f-]{36}"  # Its first two groups name a session, even where they are a time.
_EIGHTHS = " ▏▎▍▌▋▊▉"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        default="day",
        choices=(*GROUPINGS, "client"),
        metavar="WHAT",
        help=f"{', '.join(GROUPINGS)} (day)",
    )
    shared.add_limit(parser, None, "only the latest periods, or the dearest rows")
    parser.add_argument("--mine", action="store_true", help="leave out what teammates share on a hub")
    shared.add_filters(parser)
    formats = parser.add_mutually_exclusive_group()
    shared.add_json(formats)
    formats.add_argument("--csv", action="store_true", help="print CSV, for a spreadsheet")


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    report = view.work.usage(shared.filters(options), options.by, options.mine)
    left_out = 0 if options.limit is None else max(len(report.rows) - options.limit, 0)
    rows = report.rows[left_out:] if report.by in PERIODS else report.rows[: options.limit]
    report = report._replace(rows=rows, warnings=[*warnings, *report.warnings])
    if options.csv:
        print(terminal.safe(usage_csv(report)), end="")
        terminal.warn([*report.warnings, *_unpriced(report, view.settings.config_path)])
        return DONE
    return terminal.reply(options.json, report, _lines(report, left_out, view), report.warnings)


def _lines(report: UsageReport, left_out: int, view: View) -> Iterator[str]:
    if not report.totals.calls:
        yield "No model calls are recorded for that."
        return
    table = [
        (report.by.capitalize(), *_HEADINGS),
        *((_name(row, report.by, view.settings.home), *_figures(row)) for row in report.rows),
        (f"Total, with {left_out} more" if left_out else "Total", *_figures(report.totals)),
    ]
    widths = [max(map(terminal.width_of, column)) for column in zip(*table, strict=True)]
    heading, *lines, total = (
        "  ".join([terminal.padded(name, widths[0]), *map(str.rjust, figures, widths[1:])])
        for name, *figures in table
    )
    room = max(min(shutil.get_terminal_size((110, 0)).columns - len(heading) - 3, _BAR_WIDTH), _SHORTEST_BAR)
    yield styled(f"{heading}{'' if is_mostly_priced(report) else '  Tokens'}", "bold")
    for line, size in zip(lines, bar_sizes(report), strict=True):
        yield f"{line}  {styled(_bar(size * room), 'cyan')}".rstrip()
    yield styled(total, "bold")
    if report.teammates and report.by != "author":
        names = one_line(", ".join(report.teammates), 400)
        yield f"\nThis includes the usage of {names}. --mine leaves that out, and --by author sets it apart."
    yield from (f"\n{terminal.safe(text)}" for text in _unpriced(report, view.settings.config_path))


def _name(row: UsageRow, by: str, home: str) -> str:
    if by == "session":
        client, _, id = row.name.partition(":")
        author, id = "".join(client.rpartition("/")[:2]), id[:13] if re.fullmatch(_UUID, id) else id
        return one_line(f"{author}{id} {row.title or ''}", _NAME_WIDTH)
    return one_line(place(row.name, home) if by == "project" else row.name, _NAME_WIDTH)


def _figures(row: UsageRow) -> tuple[str, ...]:
    return *map(tokens_text, (row.input, row.output, row.cache_read, row.cache_write)), cost_text(row)


def _bar(length: float) -> str:
    whole, rest = divmod(max(round(length * 8), length > 0), 8)
    return ("█" * whole + _EIGHTHS[rest]).rstrip()


def _unpriced(report: UsageReport, config: str) -> Iterator[str]:
    if models := [f"{one_line(row.name)} ({tokens_text(row.tokens)} tokens)" for row in report.unpriced]:
        yield f"No price is known for {', '.join(models)}. Add it under `prices` in {config}."
