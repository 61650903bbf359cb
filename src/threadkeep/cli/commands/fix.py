"""Find where an error came up before, and what made it go away.

make 2>&1 | threadkeep fix -
threadkeep fix "No module named psycopg2" --demo
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.quotes import heading, labelled
from threadkeep.cli.terminal import place, styled
from threadkeep.fs.encoding import decode
from threadkeep.search.request import Query
from threadkeep.work.results import Fix

IS_PAGED = True

_END_BYTES = 8 << 20


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "query", nargs="*", metavar="ERROR", help="its text, or - to read an output from stdin"
    )
    shared.add_limit(parser, 3, "fixes to show")
    shared.add_filters(parser)
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    error = _piped() if options.query == ["-"] else " ".join(options.query)
    warnings = catch_up(view.store, options.demo)
    fixes = view.work.fixes(Query(error, shared.filters(options), options.limit))
    warnings += fixes.warnings
    lines = [line for fix in fixes for line in _described(fix, view.settings.home)]
    if fixes:
        demo = " --demo" if options.demo else ""
        lines.append(styled(f"Read around it: threadkeep show {fixes[0].ref}{demo}", "dim"))
    if not options.json:
        terminal.mark_recall()
    answer = {"fixes": fixes, "warnings": warnings}
    return terminal.reply(options.json, answer, lines or ["No fix for that error is on record."], warnings)


def _piped() -> str:
    """Standard input, or of a huge one, both ends."""
    stream = sys.stdin.buffer
    head, tail = stream.read(_END_BYTES), b""
    while block := stream.read(_END_BYTES):
        tail = tail[-_END_BYTES:] + block
    return decode(head + tail)


def _described(fix: Fix, home: str) -> Iterator[str]:
    yield from heading(fix, home)
    yield from labelled("Failed", f"$ {fix.command}\n{fix.error}")
    for step in fix.steps:
        yield from (
            labelled("Edited", f"{place(step.path, home)}\n{step.text}")
            if step.path
            else labelled("Ran", f"$ {step.text}")
        )
    if fix.explanation:
        yield from labelled("Explained", fix.explanation.text)
    yield from labelled("Evidence", f"{fix.strength.capitalize()}. {fix.evidence}")
    yield ""
