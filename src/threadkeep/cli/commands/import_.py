"""Import a chat service's data export (zip or JSON), or JSON or JSON lines of {role, content}.

  threadkeep import ~/Downloads/export.zip

Importing the same history again adds nothing.
"""

from argparse import ArgumentParser, Namespace

from threadkeep.agents import CLIENTS
from threadkeep.api.view import View
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli.progress import ProgressLine
from threadkeep.cli.reports import print_report


def configure(parser: ArgumentParser) -> None:
    services = " or ".join(spec.title for spec in CLIENTS.values() if spec.export)
    parser.add_argument("file", metavar="FILE", help=f"from {services}, or from an agent of your own")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    with ProgressLine() as line:
        report = view.store.import_file(options.file, line)
    return print_report(report, f"Imported {count_text(report.messages, 'new message')}.", options.json)
