"""Say why a line, a file or a commit is there: the request, the edit and the agent's explanation.

threadkeep why src/limit.py:42
threadkeep why src/limit.py
threadkeep why 3f2a9c1
threadkeep why totals.py:2 --demo
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.quotes import heading, labelled
from threadkeep.cli.terminal import place, styled
from threadkeep.search.request import Query
from threadkeep.work.results import Attribution

IS_PAGED = True

_PATHS_SHOWN = 4


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("target", metavar="FILE[:LINE] | COMMIT")
    shared.add_limit(parser, 5, "edits to show")
    shared.add_filters(parser)
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    edits = view.work.why(Query(options.target, shared.filters(options), options.limit))
    warnings += edits.warnings
    lines = [line for edit in edits for line in _described(edit, view.settings.home)]
    if edits:
        demo = " --demo" if options.demo else ""
        lines.append(styled(f"Read around it: threadkeep show {edits[0].ref}{demo}", "dim"))
    if not options.json:
        terminal.mark_recall()
    answer = {"edits": edits, "warnings": warnings}
    return terminal.reply(
        options.json, answer, lines or ["No recorded edit of an agent wrote that."], warnings
    )


def _described(edit: Attribution, home: str) -> Iterator[str]:
    yield from heading(edit, home)
    for label, message in edit.quotes():
        yield from labelled(label, message.text)
    if edit.paths:
        more = [f"and {len(edit.paths) - _PATHS_SHOWN} more"] if len(edit.paths) > _PATHS_SHOWN else []
        yield from labelled(
            "Edited", "\n".join([*(place(path, home) for path in edit.paths[:_PATHS_SHOWN]), *more])
        )
    yield from labelled("Evidence", edit.evidence)
    yield ""
