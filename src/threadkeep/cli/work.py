"""`show --work`: what a session did, in place of what it said."""

from collections.abc import Iterator

from threadkeep.api.view import View
from threadkeep.base.model import count_text
from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, one_line, place, styled
from threadkeep.derive.work import CommandRun, SessionWork


def show_work(view: View, name: str, as_json: bool, warnings: list[str]) -> int:
    work = view.local.work(name)
    if as_json:
        terminal.print_json({**work._asdict(), "warnings": warnings})
        return DONE
    terminal.mark_recall()
    print(f"{count_text(len(work.exchanges), 'exchange')}, {count_text(len(work.calls), 'tool call')}.")
    for heading, lines in _sections(work, view.settings.home):
        if lines:
            print(styled(f"\n{heading}", "bold"))
            print("\n".join(f"  {one_line(line, 200)}" for line in lines))
    terminal.warn(warnings)
    return DONE


def _sections(work: SessionWork, home: str) -> Iterator[tuple[str, list[str]]]:
    yield "Commands", [f"{one.ref} {_outcome(one)} {one.text}" for one in work.commands]
    yield "Files read", [place(path, home) for path in work.files_read]
    yield "Files changed", [place(path, home) for path in work.files_changed]
    yield "Branches", work.branches
    yield "Commits", [f"{one.hash} {one.subject}" for one in work.commits]
    yield "Plans", [f"{one.ref} {one.text}" for one in work.plans]
    yield "Tasks", [f"[{task.status}] {task.text}" for task in work.tasks]
    yield "Sub-agents", [f"{call.ref} {call.subagent}" for call in work.calls if call.subagent]
    yield (
        "Tokens",
        [
            f"{one.model or 'unknown model'}: {one.input:,} in, {one.output:,} out,"
            f" {one.cache_read:,} read from the cache, {one.cache_write:,} written to it"
            for one in work.usage
        ],
    )


def _outcome(command: CommandRun) -> str:
    if command.failed:
        return f"[exit {command.exit_code}]" if command.exit_code else "[failed]"
    return "[no outcome]" if command.failed is None else "[ok]"
