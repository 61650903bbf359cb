"""Archive and index whatever is new. Other commands do this by themselves.

  threadkeep sync
  threadkeep sync --dry-run

After `hub push --auto`, it also pushes. Exits with 3 if some history could not be read, and names it.
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.base.model import count_text, size_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import ProgressLine, announce_first_run, describe
from threadkeep.cli.reports import print_report


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only say what would be kept, and where")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    if options.dry_run:
        preview = view.store.preview()
        return terminal.reply(options.json, preview, [terminal.safe(describe(preview))])
    announce_first_run(view.store)
    with ProgressLine() as line:
        report = view.store.sync(line)
    report = report._replace(warnings=[*report.warnings, *view.store.push_if_wanted()])
    read = f"Read {size_text(report.bytes)} from {count_text(report.files, 'file')}"
    new = count_text(report.messages, "new message")
    summary = f"{read}: {new}." if report.files or report.messages else "Up to date."
    return print_report(report, summary, options.json)
