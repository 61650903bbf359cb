"""Whose words DeepSeek Harness files as a user's message, and a person's words within a tool's result."""

from threadkeep.base.model import Json
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import blocks, decoded, mapping, text_of

ASKING_TOOLS = ("ask_user_question", "exit_plan_mode")

_OTHER_AGENTS = ("agent-message", "coordinator", "subagent-report", "subagent-settled", "team-message")
# By the kind of their source or, before format 4, by the name of their plugin.
_CONTEXT = frozenset((
    "@deepseek-ai/dsh-system-prompt", "agent-instructions", "dsh-tool-skill", "hooks-claude-code",
    "hooks-codex", "runtime-context", "session-reference", "skill-catalog", "skill-invocation", "threadkeep",
    "time-context", "tmux-context", "tool-registry",
))  # fmt: skip
_CONTEXT_FORMS = ("catalog", "instructions", "snapshot")
_ADVICE_TO_CHILD = 'Your parent agent id is "'
_PLAN_FEEDBACK = "Error: The user chose to keep planning; their feedback: "


def speech_of(message: Json) -> Speech | None:
    """None for context that the harness supplies."""
    source = mapping(message.get("source"))
    kind, parts = source.get("kind"), list(map(text_of, blocks(message["content"])))
    if kind == "user":
        if len(parts) > 1 and parts[-1].startswith(_ADVICE_TO_CHILD):
            parts.pop()
        return Speech("user", text_of(parts))
    text = text_of(parts)
    if kind == "user-question-reply":
        return Speech("user", reply_in(text) or text)
    if source.get("plugin", kind) in _CONTEXT or source.get("form") in _CONTEXT_FORMS:
        return None
    return Speech("tool", text, MAIL if kind in _OTHER_AGENTS else NOTICE)


def reply_in(result: str) -> str | None:
    """The answers to questions, or the feedback on a plan."""
    if result.startswith(_PLAN_FEEDBACK):
        return result.removeprefix(_PLAN_FEEDBACK)
    if not result.startswith(('{"answers":', '{"kind":"answer_to_pending_question"')):
        return None
    answers = mapping(decoded(result)).get("answers")
    if not (isinstance(answers, list) and all(map(_is_answer, answers))):
        return None
    return text_of([[*answer["selected"], answer.get("custom")] for answer in answers])


def _is_answer(answer: Json) -> bool:
    fields = mapping(answer)
    return isinstance(fields.get("selected"), list) and fields.keys() <= {"id", "selected", "custom"}
