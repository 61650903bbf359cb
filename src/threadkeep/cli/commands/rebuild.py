"""Remake messages, families and the index from the archive alone. No agent's file is needed.

threadkeep rebuild
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli.progress import ProgressLine
from threadkeep.cli.reports import print_report


def configure(parser: ArgumentParser) -> None:
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    with ProgressLine() as line:
        report = view.store.syncer.rebuild(line)
    return print_report(report, f"Rebuilt {count_text(report.messages, 'message')}.", options.json)
