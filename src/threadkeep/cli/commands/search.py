"""Search every past session of every agent. Words are ranked; a "quoted phrase" is required.

threadkeep search "why did we drop redis?"
threadkeep search '"connection reset" deploy' --project shop --since 7d
threadkeep search flaky --branch main --branch release --model opus --sort newest
make 2>&1 | threadkeep search -
"""

import sys
import time
from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.base.model import Hit, Results, size_text, whence
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import ProgressLine, catch_up
from threadkeep.cli.terminal import DONE, one_line, place, styled, when
from threadkeep.fs.encoding import decode
from threadkeep.search.filters import FILTERS
from threadkeep.search.query import fitted
from threadkeep.search.request import SORTS, Query
from threadkeep.search.snippets import highlights
from threadkeep.sync.batches import Progress

_EARLY_SECONDS = 2
_EARLY_HITS = 3


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUERY", help="words, or - to read a text from stdin")
    shared.add_limit(parser, 10, "hits to show")
    shared.add_filters(parser, FILTERS)
    parser.add_argument(
        "--sort", choices=SORTS, default="best", help="newest: the good matches, by time (best)"
    )
    parser.add_argument("--explain", action="store_true", help="show the parts of each score")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    if options.query == ["-"]:
        options.query = [fitted(decode(sys.stdin.buffer.read()))]
    if not any(options.query) and not shared.filters(options).file:
        raise BadRequest("There is nothing to search for", 'Try: threadkeep search "why did we drop redis?"')
    is_watched = terminal.is_interactive() and not options.json
    warnings = catch_up(view.store, options.demo, _EarlyHits(view, options) if is_watched else None)
    hits = _search(view, options, options.limit)
    warnings += hits.warnings
    if options.json:
        terminal.print_json({"hits": hits, "warnings": warnings})
        return DONE
    terminal.mark_recall()
    _print_hits(view, options, hits)
    if hits:
        demo = " --demo" if options.demo else ""
        print(styled(f"Read around a hit: threadkeep show {hits[0].ref}{demo}", "dim"))
    elif view.store.is_new() and not view.store.is_signed_in:
        print("No agent's history was found. Add --demo to try an invented one, or run `threadkeep doctor`.")
    else:
        print("No matches.")
    terminal.warn(warnings)
    return DONE


def _search(view: View, options: Namespace, limit: int) -> Results[Hit]:
    return view.search(
        Query(
            " ".join(options.query),
            shared.filters(options),
            limit,
            explain=options.explain,
            sort=options.sort,
        )
    )


def _print_hits(view: View, options: Namespace, hits: list[Hit]) -> None:
    for hit in hits:
        print(styled(one_line(hit.title or hit.session, 80), "bold"))
        print(styled(one_line(" · ".join(_origin(hit, view.settings.home)), 600), "dim"))
        if hit.prompt:
            print(styled(f"  asked: {terminal.safe(hit.prompt.snippet)}", "dim"))
        speaker = styled(f"{'note' if hit.kind == 'note' else hit.role}:", "cyan")
        print(f"  {speaker} {_highlighted(hit.snippet, ' '.join(options.query))}")
        if later := hit.later:
            origin = styled(f"({when(later.time)} · {later.ref})", "dim")
            print(f"  {styled('later:', 'yellow')} {terminal.safe(later.snippet)} {origin}")
        if hit.why:
            parts = " + ".join(f"{value} {name}" for name, value in hit.why.items())
            print(styled(f"  score {hit.score} = {parts}", "dim"))
        print()


def _origin(hit: Hit, home: str) -> list[str]:
    parts = (
        when(hit.time),
        hit.client,
        place(hit.project, home),
        whence(hit.author, hit.machine),
        hit.root and f"sub-agent under {hit.root}",
        hit.repeats > 1 and f"{hit.repeats} alike",
        hit.ref,
    )
    return [part for part in parts if part]


def _highlighted(snippet: str, query: str) -> str:
    if not terminal.is_interactive():
        return terminal.safe(snippet)
    pieces = ((terminal.safe(text), is_match) for text, is_match in highlights(snippet, query))
    return "".join(styled(text, "match") if is_match else text for text, is_match in pieces)


class _EarlyHits:
    """During a long import, shows the first hits that turn up."""

    def __init__(self, view: View, options: Namespace) -> None:
        self._view, self._options = view, options
        self._due = time.monotonic() + _EARLY_SECONDS
        self._searched = 0
        self._is_shown = False

    def __call__(self, progress: Progress, line: ProgressLine) -> None:
        if self._is_shown or progress.searchable == self._searched or time.monotonic() < self._due:
            return
        self._searched = progress.searchable
        try:
            hits = _search(self._view, self._options, _EARLY_HITS)
        except NotFound:
            return  # The session asked for may be yet to come.
        if hits:
            self._is_shown = True
            line.clear()
            print(styled("Early hits, from the newest history:\n", "yellow"))
            _print_hits(self._view, self._options, hits)
            left = size_text(progress.total - progress.searchable)
            print(
                styled(f"{left} is left to index. Full results follow; Ctrl-C is safe.\n", "yellow"),
                flush=True,
            )
