"""Who spoke, in all that Claude Code files under the user's name."""

import re

from threadkeep.base.model import Json
from threadkeep.formats.speech import Speech
from threadkeep.formats.tools import MAIL, NOTICE
from threadkeep.formats.values import between, mapping, string, without

PLAN = "plan"
PLAN_TRAILER = "If you need specific details from before exiting plan mode"

_CONTEXT_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
_SILENT = ("<local-command-", "[Request interrupted by user", "<user-prompt-submit-hook>")
_NOTICES = (
    r"<[a-z-]+-(?:notification|event|update|hook|tick)[ >]|<tick>|Operation stopped by hook: "
    r"|\w+ hook (?:feedback|blocking error):|Caveat: The messages below were generated"
    r"|Unknown (?:skill|slash command|command): "
)
_MAIL = ("<teammate-message", "<cross-session-message", "<agent-message")
_TYPED_ORIGINS = (None, "human", "user", "channel")
# With no arguments, these only operate Claude Code itself.
_BUILT_IN = frozenset((
    "add-dir", "agents", "bashes", "branch", "chrome", "clear", "compact", "config", "context", "copy",
    "cost", "diff", "doctor", "effort", "exit", "export", "extra-usage", "fast", "fork", "help", "hooks",
    "ide", "login", "logout", "mcp", "memory", "model", "output-style", "permissions", "plan", "plugin",
    "plugins", "quit", "release-notes", "reload-plugins", "rename", "resume", "rewind", "sandbox",
    "skills", "stats", "status", "tasks", "terminal-setup", "theme", "todos", "upgrade", "usage", "vim",
))  # fmt: skip
# Some releases queue this note to themselves, as if it were a prompt.
_TASK_STARTED = r'\{"task_id":"\w+",.*"task_type":"\w+"\}$'
_REFUSAL = r"(?s).{0,600}?[Tt]he user said:\s*(.+)"
_REFUSAL_TRAILER = "\n\nNote: The user's next message"
_ANSWERED = ("User has answered your questions:", "Your questions have been answered:")


def speech_of(text: str, holder: Json) -> Speech:
    """Whose words a text is. `holder` is the record or attachment that has it."""
    if "<" in text:
        for tag in _CONTEXT_TAGS:
            text = without(text, f"<{tag}>", f"</{tag}>")
    text, origin = text.strip(), mapping(holder.get("origin")).get("kind")
    if text.startswith("<channel "):
        return Speech("user", _untagged(text, "channel"), "channel")
    if text.startswith(_MAIL) or origin in ("peer", "coordinator"):
        return Speech("tool", _untagged(text, r"[a-z-]+-message"), MAIL)
    if text.startswith(_SILENT) or (text[:1] == "/" and text[1:] in _BUILT_IN):
        return Speech("user", "")
    if text.startswith(("<command-name>", "<command-message>")):
        name, arguments = (
            between(text, f"<command-{tag}>", f"</command-{tag}>").strip() for tag in ("name", "args")
        )
        return Speech("user", f"{name} {arguments}" if arguments or name.lstrip("/") not in _BUILT_IN else "")
    if text.startswith("<bash-input>"):
        return Speech("user", between(text, "<bash-input>", "</bash-input>"))
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        return Speech("tool", _untagged(text, "bash-std(?:out|err)"))
    if re.match(_NOTICES, text) or origin not in _TYPED_ORIGINS:
        told = "\n".join(between(text, f"<{tag}>", f"</{tag}>") for tag in ("summary", "result")).strip()
        return Speech("tool", told or _untagged(text, "[a-z-]+-(?:notification|event)"), NOTICE)
    if re.match(_TASK_STARTED, text):
        return Speech("tool", text, NOTICE)
    if text.startswith("Implement the following plan:") and (PLAN_TRAILER in text or "planContent" in holder):
        return Speech("user", text.partition(PLAN_TRAILER)[0], PLAN)
    return Speech("user", text)


def reply_in(result: str, details: Json) -> tuple[str, Speech] | None:
    """If a person answered through a tool's result: the rest of that result, and their words."""
    if result.startswith(_ANSWERED):
        answers = mapping(mapping(details).get("answers")).values() or re.findall(
            r'(?s)"="(.*?)"(?:, "|\. | user notes)', result
        )
        notes = (mapping(note).get("notes") for note in mapping(mapping(details).get("annotations")).values())
        return result, Speech("user", "\n".join(filter(None, map(string, (*answers, *notes)))), "answer")
    if result.startswith(("The user doesn't want to", "Permission for this", "Permission to use")) and (
        found := re.match(_REFUSAL, result)
    ):
        return "The user refused this call.", Speech(
            "user", found[1].partition(_REFUSAL_TRAILER)[0], "refusal"
        )
    return None


def _untagged(text: str, tag: str) -> str:
    return re.sub(rf"</?{tag}(?: [^>]*)?>", "\n", text)
