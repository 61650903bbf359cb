"""Read a whole session, or the messages around a hit. It ends with the agent's own resume command.

threadkeep show m1f0c6a2b9d3e4f57 --context 5
threadkeep show "Carts vanish after a deploy" --outline
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.base.model import AGENT_FILE, Message, Transcript, count_text, whence
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, place, styled, when
from threadkeep.continuity.outline import outline

IS_PAGED = True

_TOOL_LINES = 20
_TOOL_CHARACTERS = 4000


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="REF", help="a hit's ref, or a session's id, id prefix, key, title or run id"
    )
    parser.add_argument(
        "--context", type=shared.count, default=3, metavar="N", help="messages on each side of a hit (3)"
    )
    parser.add_argument("--all", action="store_true", help="the hit's whole session")
    parser.add_argument("--full", action="store_true", help="on a terminal, do not fold long tool output")
    parser.add_argument("--outline", action="store_true", help="only its prompts, and the last reply to each")
    parser.add_argument("--work", action="store_true", help="its commands, edits, commits, tasks and tokens")
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    if options.work:
        from threadkeep.cli.work import show_work

        return show_work(view, options.name, options.json, warnings)
    transcript = view.read(options.name, context=None if options.all or options.outline else options.context)
    if options.outline:
        transcript = outline(transcript)
    warnings += transcript.warnings
    if options.json:
        terminal.print_json({**transcript._asdict(), "warnings": warnings})
        return DONE
    terminal.mark_recall()
    _print_heading(transcript, view.settings.home)
    for message in transcript.messages:
        is_hit = message.ref == options.name
        _print_message(message, is_hit, folds=terminal.is_interactive() and not (options.full or is_hit))
    if len(transcript.messages) < transcript.session.messages and not options.outline:
        shown = f"{transcript.offset + 1} to {transcript.offset + len(transcript.messages)}"
        print(styled(f"Messages {shown} of {transcript.session.messages}. Add --all for the rest.", "dim"))
    if transcript.resume:
        print(f"Resume: {terminal.safe(transcript.resume)}")
    elif transcript.no_resume:
        print(f"No resume command: {terminal.safe(transcript.no_resume)}")
    if not (transcript.session.on_disk or transcript.session.machine):
        print("The agent no longer has this session. Only threadkeep's copy remains.")
    terminal.warn(warnings)
    return DONE


def _print_heading(transcript: Transcript, home: str) -> None:
    session = transcript.session
    relation = "file" if session.channel == AGENT_FILE else session.relation
    descent = f" · {relation} of {session.parent}" if session.parent else ""
    print(styled(one_line(session.title or "(no title)"), "bold"))
    details = (
        f"{session.client}:{session.id} · {place(session.project, home)} · {when(session.started)}{descent}"
    )
    origin = whence(session.author, session.machine)
    print(styled(one_line(f"{details} · {origin}" if origin else details, 500), "dim"), end="\n\n")


def _print_message(message: Message, is_hit: bool, folds: bool) -> None:
    speaker = f"{message.role} ({one_line(message.label)})" if message.label else message.role
    heading = styled(f"» {speaker}", "match") if is_hit else styled(speaker, "cyan")
    print(heading, styled(f"{message.time.astimezone():%Y-%m-%d %H:%M} · {message.ref}", "dim"))
    text = message.text
    if folds and message.role == "tool":
        text = "\n".join(text[:_TOOL_CHARACTERS].split("\n")[:_TOOL_LINES])
    print("  " + terminal.safe(text).replace("\n", "\n  "))
    if rest := len(message.text) - len(text):
        print(styled(f"  … {count_text(rest, 'more character')}; add --full", "dim"))
    print()
