"""Answering and filing for one caller, with a model or without."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import NamedTuple

from threadkeep.access.scope import Scope
from threadkeep.api.history import History
from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.base.model import Hit
from threadkeep.base.settings import Settings
from threadkeep.fs.encoding import well_formed
from threadkeep.fs.locks import locked
from threadkeep.librarian import evidence, prompts, unaided
from threadkeep.librarian.agent import Agent, Event, Purpose
from threadkeep.librarian.concepts import Concepts
from threadkeep.librarian.draft import Draft
from threadkeep.librarian.llm import endpoints
from threadkeep.librarian.llm.dialogue import Turn
from threadkeep.librarian.llm.model import Model
from threadkeep.librarian.recollection import Recollection
from threadkeep.librarian.tools.base import Bench
from threadkeep.librarian.traces import Trace, Traces
from threadkeep.notes import batch
from threadkeep.notes.batch import Change
from threadkeep.notes.bundle import check_size
from threadkeep.notes.paths import bundle_name
from threadkeep.search.filters import Filters

_EVIDENCE, _FIRST_EVIDENCE = 10, 6
_KINDS = {"query": "query", "mutate": "mutation", "chat": "chat"}


class Outcome(NamedTuple):
    """`model` is None if there was none. A source that is a concept has its path as its ref."""

    text: str
    sources: Sequence[Hit] = ()
    changes: Sequence[Change] = ()
    warnings: Sequence[str] = ()
    model: str | None = None
    trace: str | None = None


# Nothing happens until it is read, and nothing is saved unless it is read to its end.
Work = Generator[Event, None, Outcome]


def completed(work: Work, on_event: Callable[[Event], object] = lambda event: None) -> Outcome:
    try:
        while True:
            on_event(next(work))
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome
    finally:
        work.close()


class Librarian:
    """`settings.notes_dir` is its bundle. `changed` is told of the notes that it writes."""

    def __init__(
        self,
        settings: Settings,
        history: History,
        changed: Callable[[list[str]], None],
        scope: Scope,
        session: str | None,
    ) -> None:
        self._settings, self._history, self._changed = settings, history, changed
        self._scope, self._session = scope, session
        self.endpoint = endpoints.primary(settings)
        self.traces = Traces(settings)

    def concepts(self) -> Concepts:
        if undone := batch.recover(self._settings):
            self._changed(undone)
        return Concepts(self._settings, self._scope)

    def ask(self, question: str, filters: Filters | None = None) -> Work:
        question, bench = _checked("question", question), self._bench("query", filters)
        if not self.endpoint:
            return self._evidence_for(question, bench)
        found = evidence.gather(bench.concepts, bench.past, question, _FIRST_EVIDENCE)
        opening = Turn("user", prompts.question(question, evidence.quoted(found)))
        outcome = yield from self._run("query", bench, question, [opening])
        return outcome._replace(warnings=[*outcome.warnings, *found.warnings])

    def chat(self, turns: Sequence[Turn], model: str | None = None) -> Work:
        """It may answer and file. The last turn is the user's."""
        latest, bench = _checked("message", turns[-1].text), self._bench("chat")
        if not self.endpoint:
            return self._evidence_for(latest, bench)
        return (yield from self._run("chat", bench, latest, turns, model))

    def add(self, content: str, suggested_path: str | None = None) -> Work:
        content = self._fitting("content", content)
        return self._mutate(
            content,
            prompts.addition(content, suggested_path),
            lambda bench: unaided.add(bench.concepts, bench.draft, content, suggested_path),
        )

    def update(self, instruction: str) -> Work:
        text = self._fitting("instruction", instruction)
        return self._mutate(
            text, prompts.update(text), lambda bench: unaided.update(bench.concepts, bench.draft, text)
        )

    def repair(self) -> Work:
        graph = self.concepts().graph()
        return self._mutate("Repair the links", prompts.repair(graph), lambda bench: unaided.repair(graph))

    def _mutate(self, subject: str, prompt: str, without_model: Callable[[Bench], str]) -> Work:
        # One at a time, so that each sees what the one before has filed.
        with locked(
            os.path.join(self._settings.store, f"librarian-{bundle_name(self._settings.notes_dir)}.lock")
        ):
            bench = self._bench("mutate")
            if self.endpoint:
                return (yield from self._run("mutate", bench, subject, [Turn("user", prompt)]))
            return Outcome(without_model(bench), changes=self._commit(bench.draft))

    def _run(
        self, purpose: Purpose, bench: Bench, subject: str, turns: Sequence[Turn], name: str | None = None
    ) -> Work:
        assert self.endpoint
        model = Model(self._settings, self.endpoint._replace(model=name or self.endpoint.model), purpose)
        mask = bench.concepts.masker.mask
        trace, ending, text = Trace.begin(_KINDS[purpose], mask(subject)), "failed", "It was stopped."
        try:
            text = yield from Agent(model, bench, purpose, trace.steps).run(turns)
            yield ""  # The last moment at which a caller that has gone can be noticed.
            changes, ending = self._commit(bench.draft), "success"
        except ThreadkeepError as error:
            text = error.cause = mask(well_formed(error.cause))
            raise
        finally:
            trace.end(ending, mask(text), model.chain)
            if is_traced := purpose != "chat" or bool(trace.steps):
                self.traces.save(trace)
        sources = evidence.sources(bench.concepts, bench.past, text)
        return Outcome(text, sources, changes, sources.warnings, model.name, trace.id if is_traced else None)

    def _bench(self, purpose: Purpose, filters: Filters | None = None) -> Bench:
        """Filing reads no history, so that none is copied into a bundle that others may share."""
        recalls = purpose != "mutate" and (self._settings.llm_history or not self.endpoint)
        concepts, past = self.concepts(), Recollection(self._history, self._scope, filters or Filters())
        return Bench(concepts, Draft(concepts, self._scope, self._session), past if recalls else None)

    def _evidence_for(self, question: str, bench: Bench) -> Outcome:
        hits = evidence.gather(bench.concepts, bench.past, question, _EVIDENCE)
        return Outcome(unaided.answer(hits), hits, warnings=hits.warnings)

    def _commit(self, draft: Draft) -> list[Change]:
        if changes := draft.changes:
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
