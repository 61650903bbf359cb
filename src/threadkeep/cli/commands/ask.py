"""Answer a question from notes and past sessions, with refs. With no model, it ranks the evidence.

  threadkeep ask "why did we drop redis?"
  THREADKEEP_LLM_URL=http://localhost:11434 threadkeep ask "what broke the deploy?" --since 7d

What the model reads is masked, and goes only to the endpoint that `llm_url` names.
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest
from threadkeep.base.model import NOTE_PREFIX, Hit
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, styled, when

_NO_MODEL = "No model is configured, so this is ranked evidence rather than an answer. Set llm_url for one."
_OTHERS_VARIABLE = "LLM_API_BASE_URL is not read here. To use that endpoint, set THREADKEEP_LLM_URL to it."


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("query", nargs="*", metavar="QUESTION")
    shared.add_filters(parser)
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    from threadkeep.librarian.librarian import Librarian, completed

    if not (question := " ".join(options.query).strip()):
        raise BadRequest("There is no question", 'Try: threadkeep ask "why did we drop redis?"')
    librarian = Librarian(view)
    warnings = catch_up(view.store, options.demo)
    outcome = completed(librarian.ask(question, shared.filters(options)))
    warnings += outcome.warnings
    if not outcome.model:
        warnings.append(_NO_MODEL)
        if "LLM_API_BASE_URL" in view.settings.env:
            warnings.append(_OTHERS_VARIABLE)
    answer = outcome.text if outcome.model else None
    sources = [
        hit._replace(ref=NOTE_PREFIX + hit.ref) if hit.ref.startswith("/") else hit for hit in outcome.sources
    ]
    if options.json:
        told = {"answer": answer, "sources": sources, "model": outcome.model, "trace": outcome.trace}
        terminal.print_json(told | {"warnings": warnings})
        return DONE
    terminal.mark_recall()
    if answer or not sources:
        print(terminal.safe(answer or "No matches."), end="\n\n" if sources else "\n")
    for hit in sources:
        _print_source(hit, with_text=not answer)
    terminal.warn(warnings)
    return DONE


def _print_source(hit: Hit, with_text: bool) -> None:
    print(styled(one_line(f"{hit.ref} · {when(hit.time)} · {hit.title or hit.session}", 160), "dim"))
    if with_text:
        print(f"  {one_line(hit.snippet, 700)}\n")
