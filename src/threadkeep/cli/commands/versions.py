"""List the states of a file that the history holds, and print or compare them. It writes no file.

threadkeep versions src/auth.py
threadkeep versions src/auth.py --show 3 > auth.before.py
threadkeep versions src/auth.py --diff 3 5
threadkeep versions totals.py --diff 2 --demo
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, GAPS, one_line, place, styled, when
from threadkeep.search.request import Query
from threadkeep.work.results import FileVersion
from threadkeep.work.versions import difference


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--show", type=shared.count, metavar="N", help="print version N; the earliest is 1")
    shown.add_argument(
        "--diff", type=shared.count, nargs="+", metavar="N", help="compare two, or one with the one before it"
    )
    shared.add_filters(parser)
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    query = Query(options.path, shared.filters(options))
    if options.show is None and not options.diff:
        versions = view.work.versions(query, with_text=())
        warnings += versions.warnings
        lines = list(_listing(versions, view.settings.home)) or ["The history holds no version of that file."]
        if not options.json:
            terminal.mark_recall()
        return terminal.reply(options.json, {"versions": versions, "warnings": warnings}, lines, warnings)
    versions = view.work.some_versions(query, _numbers(options))
    warnings += versions.warnings
    text = difference(*versions) if options.diff else versions[0].text or ""
    if options.json:
        terminal.print_json(
            {"versions": versions, **({"diff": text} if options.diff else {}), "warnings": warnings}
        )
        return DONE
    # A file or a pipe gets the very bytes, whatever the locale.
    sys.stdout.buffer.write((terminal.safe(text) if terminal.is_interactive() else text).encode())
    terminal.warn(warnings)
    return GAPS if not options.diff and versions[0].extent in ("partial", "none") else DONE


def _numbers(options: Namespace) -> list[int]:
    if not options.diff:
        return [options.show]
    if len(options.diff) > 2 or options.diff == [1]:
        raise BadRequest("A diff needs two versions", "Give two numbers, or one above 1")
    return list(options.diff) if len(options.diff) == 2 else [options.diff[0] - 1, options.diff[0]]


def _listing(versions: list[FileVersion], home: str) -> Iterator[str]:
    last = None
    for version in versions:
        if last != (last := (version.session, version.path)):
            yield styled(one_line(version.title or version.session, 80), "bold")
            yield styled(
                one_line(f"{version.client}:{version.session} · {place(version.path, home)}", 400), "dim"
            )
        counts = f"+{version.added} -{version.removed}" if version.added is not None else ""
        size = {"partial": "PARTIAL", "none": "NO TEXT"}.get(version.extent) or count_text(
            version.lines, "line"
        )
        size = f"~{size}" if version.extent == "rebuilt" else size
        by = f", by sub-agent {version.subagent}" if version.subagent else ""
        about = styled(one_line(f"{version.ref}  {version.evidence}{by}"), "dim")
        state = f"{version.kind:<7}  {size:>11}  {counts:<9}"
        yield f"{version.number:>4}  {when(version.time)}  {state}  {about}"
