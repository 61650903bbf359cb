"""One run of the model with its tools."""

import json
from collections.abc import Generator, Sequence
from typing import Literal

from threadkeep.api.tools.base import by_name, parse_call
from threadkeep.api.tools.history import MemoryRead, MemoryRecall
from threadkeep.base.errors import AmbiguousName, BadRequest, BadSetting, NotFound, ThreadkeepError
from threadkeep.formats.values import mapping
from threadkeep.fs.encoding import well_formed
from threadkeep.librarian import prompts
from threadkeep.librarian.llm.dialogue import ChatRequest, ChatTurn, FunctionCall, FunctionResult
from threadkeep.librarian.llm.model import Model
from threadkeep.librarian.llm.thinking import without_thinking
from threadkeep.librarian.redactor import without_markers
from threadkeep.librarian.tools import reading, writing
from threadkeep.librarian.tools.base import ConceptTool, RunContext
from threadkeep.librarian.traces import TraceStep
from threadkeep.tuples import NamedTuple

Purpose = Literal["query", "mutate", "chat"]

_FILING_TEMPERATURE = 0.2
_CUT_SHORT, _GIVE_ROOM = "The model's reply was cut short", "Give it a larger context, or less at once"


class Thinking(NamedTuple):
    """The model is about to be called."""

    number: int


# A string is a piece of the model's text, as it arrives.
Event = Thinking | str | FunctionCall | FunctionResult


class ModelStopped(ThreadkeepError):
    """The model stopped before its work was done."""


class ToolLoop:
    """Calls the model and answers its tool calls, until it has finished."""

    def __init__(self, model: Model, context: RunContext, purpose: Purpose, steps: list[TraceStep]) -> None:
        self._model, self._context, self._purpose, self._steps = model, context, purpose, steps
        offered: tuple[type[ConceptTool | MemoryRecall | MemoryRead], ...] = (
            *reading.READING,
            *(reading.RECALLING if context.history else ()),
            *(writing.WRITING if purpose != "query" else ()),
        )
        self._tools = by_name(offered)
        self._refusal: str | None = None  # Why the last change was refused, if it was.
        self._unmade: dict[str, str] = {}  # The same for each path.
        self._is_cut_short = False

    @property
    def warnings(self) -> list[str]:
        """An answer that is not whole, and changes that were refused, whatever the model says of them."""
        unmade = [
            f"A change to {path} was refused, and is not saved: {why}." for path, why in self._unmade.items()
        ]
        return [*unmade, f"{_CUT_SHORT}. {_GIVE_ROOM}."] if self._is_cut_short else unmade

    def run(self, opening: Sequence[ChatTurn]) -> Generator[Event, None, str]:
        """Run to the model's last words, and return them. Its changes are in the context's changeset."""
        purpose, most = self._purpose, self._context.concepts.settings.llm_max_steps
        if not most:
            raise BadSetting("llm_max_steps is 0", "Set it to 1 or more")
        turns = [turn._replace(text=self._context.redactor.hide(turn.text)) for turn in opening]
        request = ChatRequest(
            system=prompts.system(
                self._context, answers=purpose != "mutate", files=purpose != "query", steps=most
            ),
            turns=turns,
            tools=list(self._tools.values()),
            streams=purpose == "chat",
            temperature=_FILING_TEMPERATURE if purpose == "mutate" else None,
        )
        for number in range(1, most + 1):
            # Part of an answer is of use. Part of a change is not.
            only_answers = purpose != "mutate" and not self._context.changeset.changes
            if number == most > 1 and only_answers:
                turns[-1] = turns[-1]._replace(text=prompts.LAST_STEP)
                request = request._replace(may_call=False)
            yield Thinking(number)
            turn = _well_formed((yield from self._model.reply(request)))
            # The turn keeps its reasoning, which some models need to get back.
            text, self._is_cut_short = without_thinking(turn.text).strip(), turn.is_cut_short
            if turn.is_cut_short and (turn.calls or not (text and only_answers)):
                raise ModelStopped(_CUT_SHORT, _GIVE_ROOM)
            if not turn.calls:
                return self._conclusion(text)
            results = []
            for call in turn.calls:
                yield call
                results.append(self._answer(call))
                yield results[-1]
            turns += [turn, ChatTurn("tool", results=results)]
        raise ModelStopped(
            f"The model had not finished after {most} steps", "Ask for less, or raise llm_max_steps"
        )

    def _conclusion(self, text: str) -> str:
        has_changes = bool(self._context.changeset.changes)
        if self._refusal:
            raise ModelStopped(f"The model stopped after a change was refused: {self._refusal}", "Try again")
        if not (text or has_changes):
            raise ModelStopped("The model's reply was empty", "Try again, or use another model")
        return without_markers(text) or "Memory is updated."

    def _answer(self, call: FunctionCall) -> FunctionResult:
        """Run a call. A mistake goes back to the model, to be corrected. A fault of ours ends the run."""
        writes = call.name in self._tools and not self._tools[call.name].read_only
        step = TraceStep(len(self._steps) + 1, call.name[:100], write=writes)
        self._steps.append(step)
        try:
            tool, context = parse_call(self._tools, call.name, call.arguments), self._context
            result = tool.run(context) if isinstance(tool, ConceptTool) else reading.recalled(tool, context)
            output, step.summary, step.paths = result.output, result.summary, list(result.paths)
        except ThreadkeepError as error:
            step.error = self._context.concepts.masker.mask(error.cause)[:500]
            if not isinstance(error, BadRequest | NotFound | AmbiguousName):
                raise
            output = f"{step.error}. {error.remedy}."
        if writes:
            self._note_change(call, step)
        return FunctionResult(call, output, failed=bool(step.error))

    def _note_change(self, call: FunctionCall, step: TraceStep) -> None:
        self._refusal, path = step.error or None, mapping(call.arguments).get("path")
        if isinstance(path, str) and path.strip("/"):
            path = self._context.concepts.masker.mask(f"/{path.strip('/').removesuffix('.md')}.md")[:200]
            self._unmade.pop(path, None)
            if step.error:
                self._unmade[path] = step.error


def _well_formed(turn: ChatTurn) -> ChatTurn:
    """Replace any half of an emoji in a turn, as it could be neither saved nor sent back."""
    calls = json.loads(well_formed(json.dumps(turn.calls, ensure_ascii=False)))
    return turn._replace(text=well_formed(turn.text), calls=list(map(FunctionCall._make, calls)))
