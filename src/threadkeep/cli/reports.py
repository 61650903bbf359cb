"""Printing what a sync, a rebuild or an import did, with its gaps."""

from threadkeep.base.model import Gap, HubStatus, SyncReport, count_text
from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, GAPS, one_line, styled, when


def print_report(report: SyncReport, summary: str, as_json: bool) -> int:
    """Print a report, and return the exit status."""
    if as_json:
        terminal.print_json(report)
    else:
        print(summary)
        if report.expired_messages:
            amount = count_text(report.expired_messages, "message")
            print(
                f"Expired {amount} of {count_text(report.expired_sessions, 'session')}, by `retention_days`."
            )
        print_gaps(report.gaps)
        terminal.warn(report.warnings)
    return GAPS if report.gaps else DONE


def print_gaps(gaps: list[Gap]) -> None:
    for gap in gaps:
        print(styled("gap:", "red"), one_line(gap.path, 4096))
        print("    ", one_line(f"{gap.cause}. {gap.remedy}.", 1000))


def print_hub(hub: HubStatus) -> None:
    teams = f", in {', '.join(hub.teams)}" if hub.teams else ""
    state = "" if hub.reachable else " (not answering)"
    pushed = f"last pushed {when(hub.last_push)}" if hub.last_push else "never pushed"
    waiting = f"; {count_text(hub.unpushed_sessions, 'session')} to push" if hub.unpushed_sessions else ""
    print(f"Hub:      {one_line(f'{hub.url}{state}, as {hub.user} on {hub.machine}{teams}', 1000)}")
    print(f"Chosen:   {one_line(hub.chosen, 4096)} ({pushed}{waiting})")
    how = "automatic" if hub.pushes_automatically else "by hand (`threadkeep hub push --auto` changes that)"
    print(f"Pushing:  {how}")
    if hub.behind_since:
        amount = count_text(hub.unpushed_messages, "message")
        print(f"Behind:   by {amount}, the oldest of {when(hub.behind_since)}")
