"""Printing what a sync, a rebuild or an import did, with its gaps."""

from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, GAPS, one_line, styled
from threadkeep.model import Gap, SyncReport


def print_report(report: SyncReport, summary: str, as_json: bool) -> int:
    """Returns the exit status."""
    if as_json:
        terminal.print_json(report)
    else:
        print(summary)
        print_gaps(report.gaps)
    return GAPS if report.gaps else DONE


def print_gaps(gaps: list[Gap]) -> None:
    for gap in gaps:
        print(styled("gap:", "red"), one_line(gap.path, 4096))
        print("    ", one_line(f"{gap.cause}. {gap.remedy}.", 1000))
