"""Answering and filing for one caller, with a model or without."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress

from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Hit
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.locks import locked
from threadkeep.librarian import evidence, prompts, without_model
from threadkeep.librarian.agent import Event, Purpose, ToolLoop
from threadkeep.librarian.changeset import Changeset
from threadkeep.librarian.concepts import Concepts
from threadkeep.librarian.llm import endpoints
from threadkeep.librarian.llm.dialogue import ChatTurn
from threadkeep.librarian.llm.model import Model
from threadkeep.librarian.scoped_history import ScopedHistory
from threadkeep.librarian.tools.base import RunContext
from threadkeep.librarian.traces import Trace, Traces
from threadkeep.notes import batch
from threadkeep.notes.batch import NoteChange
from threadkeep.notes.bundle import check_size
from threadkeep.notes.paths import bundle_name
from threadkeep.search.filters import Filters
from threadkeep.tuples import NamedTuple

_EVIDENCE, _FIRST_EVIDENCE = 10, 6
_KINDS = {"query": "query", "mutate": "mutation", "chat": "chat"}


class LibrarianReply(NamedTuple):
    """What a run came to. `model` is None if there was none. A concept's ref is its path."""

    text: str
    sources: Sequence[Hit] = ()
    changes: Sequence[NoteChange] = ()
    warnings: Sequence[str] = ()
    model: str | None = None
    trace: str | None = None


# Nothing happens until it is read, and nothing is saved unless it is read to its end.
Work = Generator[Event, None, LibrarianReply]


def completed(work: Work, on_event: Callable[[Event], object] = lambda event: None) -> LibrarianReply:
    try:
        while True:
            on_event(next(work))
    except StopIteration as end:
        outcome: LibrarianReply = end.value
        return outcome
    finally:
        work.close()


class Librarian:
    """Answers from what a view sees on this machine, and files into the store's library."""

    def __init__(self, view: View, session: str | None = None) -> None:
        library = view.store.library
        settings = self._settings = library.settings
        self._history, self._changed = view.local, library.notes_changed
        self._scope, self._session = view.scope, session
        self.endpoint = endpoints.primary(settings)
        self.traces = Traces(settings)

    def concepts(self) -> Concepts:
        if undone := batch.recover(self._settings):
            self._changed(undone)
        return Concepts(self._settings, self._scope)

    def ask(self, question: str, filters: Filters | None = None) -> Work:
        question, context = _checked("question", question), self._context("query", filters)
        if not self.endpoint:
            return self._evidence_for(question, context)
        found = evidence.gather(context.concepts, context.history, question, _FIRST_EVIDENCE)
        opening = ChatTurn("user", prompts.question(question, evidence.quoted(found)))
        outcome = yield from self._run("query", context, question, [opening])
        return outcome._replace(warnings=[*outcome.warnings, *found.warnings])

    def chat(self, turns: Sequence[ChatTurn], model: str | None = None) -> Work:
        """Reply to the last turn, which is the user's. The model may both answer and file."""
        latest, context = _checked("message", turns[-1].text), self._context("chat")
        if not self.endpoint:
            return self._evidence_for(latest, context)
        return (yield from self._run("chat", context, latest, turns, model))

    def add(self, content: str, suggested_path: str | None = None) -> Work:
        content = self._fitting("content", content)
        return self._mutate(
            content,
            prompts.addition(content, suggested_path),
            lambda changeset: without_model.add(changeset, content, suggested_path),
        )

    def update(self, instruction: str) -> Work:
        text = self._fitting("instruction", instruction)
        return self._mutate(
            text, prompts.update(text), lambda changeset: without_model.update(changeset, text)
        )

    def repair(self) -> Work:
        graph = self.concepts().graph()
        return self._mutate("Repair the links", prompts.repair(graph), lambda _: without_model.repair(graph))

    def _mutate(self, subject: str, prompt: str, fallback: Callable[[Changeset], str]) -> Work:
        # One at a time, so that each sees what the one before has filed.
        with locked(f"{self._settings.store}/librarian-{bundle_name(self._settings.notes_dir)}.lock"):
            context = self._context("mutate")
            if self.endpoint:
                return (yield from self._run("mutate", context, subject, [ChatTurn("user", prompt)]))
            return LibrarianReply(fallback(context.changeset), changes=self._commit(context.changeset))

    def _run(
        self,
        purpose: Purpose,
        context: RunContext,
        subject: str,
        turns: Sequence[ChatTurn],
        name: str | None = None,
    ) -> Work:
        assert self.endpoint
        model = Model(self._settings, self.endpoint._replace(model=name or self.endpoint.model), purpose)
        mask = context.concepts.masker.mask
        trace, ending, text = Trace.begin(_KINDS[purpose], mask(subject)), "failed", "It was stopped."
        loop = ToolLoop(model, context, purpose, trace.steps)
        try:
            text = yield from loop.run(turns)
            yield ""  # The last moment at which a caller that has gone can be noticed.
            changes = self._commit(context.changeset)
            ending = "partial" if loop.warnings else "success"
        except ThreadkeepError as error:
            text = error.cause = mask(well_formed(error.cause))
            raise
        finally:
            trace.end(ending, mask(text), model.chain)
            if is_traced := purpose != "chat" or bool(trace.steps):
                self.traces.save(trace)
        sources = evidence.sources(context.concepts, context.history, text)
        return LibrarianReply(
            text,
            sources,
            changes,
            warnings=[*loop.warnings, *sources.warnings],
            model=model.name,
            trace=trace.id if is_traced else None,
        )

    def _context(self, purpose: Purpose, filters: Filters | None = None) -> RunContext:
        """What a run works with. Filing reads no history, so that none is copied into a shared bundle."""
        recalls = purpose != "mutate" and (self._settings.llm_history or not self.endpoint)
        history = ScopedHistory(self._history, self._scope, filters or Filters()) if recalls else None
        return RunContext(Changeset(self.concepts(), self._scope, self._session), history)

    def _evidence_for(self, question: str, context: RunContext) -> LibrarianReply:
        hits = evidence.gather(context.concepts, context.history, question, _EVIDENCE)
        return LibrarianReply(without_model.answer(hits), hits, warnings=hits.warnings)

    def _commit(self, changeset: Changeset) -> list[NoteChange]:
        if changes := changeset.changes:
            batch.apply(self._settings, changes)
            with suppress(ThreadkeepError):  # They are saved, and the next sync will notice them.
                self._changed([change.path for change in changes])
        return changes

    def _fitting(self, name: str, text: str) -> str:
        check_size(f"The {name}", len((text := _checked(name, text)).encode()), self._settings.note_limit_mb)
        return text


def _checked(name: str, text: str) -> str:
    if not text.strip():
        raise BadRequest(f"The {name} is empty", "Give it some text")
    return well_formed(text)
