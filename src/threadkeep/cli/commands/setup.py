"""Connect your agents: the MCP server, a skill, and the hooks for briefs, hints and checkpoints.

  threadkeep setup
  threadkeep setup CLIENT --yes
  threadkeep setup --remove

It shows its changes and asks first. Each file of yours is backed up, and all else in it is kept.
`threadkeep setup timer` adds a timer that archives while no agent runs.
"""

import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from functools import cache

from threadkeep.agents import AGENTS
from threadkeep.agents.setup.plan import Context
from threadkeep.api.connecting import setup_context
from threadkeep.base.errors import BadRequest, BadSetting, NotFound, ThreadkeepError
from threadkeep.base.settings import Settings, load_settings
from threadkeep.cli.terminal import DONE, FAILED, USAGE, note, place, safe, styled, warn
from threadkeep.upkeep.setup.changes import apply
from threadkeep.upkeep.setup.targets import TARGETS, TIMER, Work, default_names, work_for

_NAMES = ", ".join((*TARGETS, TIMER))
_FAILING_CLOSED = ", ".join(AGENTS[name].title for name, target in TARGETS.items() if target.can_fail_closed)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "names", nargs="*", type=_name, metavar="CLIENT", help=f"{_NAMES} (default: each agent that is found)"
    )
    parser.add_argument("-y", "--yes", action="store_true", help="make the changes without asking")
    parser.add_argument("--dry-run", action="store_true", help="only show the changes")
    parser.add_argument("--remove", action="store_true", help="undo them; your history is kept")
    parser.add_argument("--no-skill", action="store_true", help="leave out the skill file")
    parser.add_argument(
        "--allow-tools",
        action=BooleanOptionalAction,
        help="let the read-only tools run without approval, which --yes alone does not",
    )
    parser.add_argument(
        "--replace-provider", action="store_true", help="displace an agent's other memory provider"
    )
    parser.add_argument(
        "--fail-closed",
        action=BooleanOptionalAction,
        help=f"never compact without a checkpoint ({_FAILING_CLOSED})",
    )


def run_alone(options: Namespace) -> int:
    settings = _settings()
    may_ask = not (options.yes or options.dry_run) and sys.stdin.isatty()

    @cache
    def may_displace(question: str) -> bool:
        return bool(options.replace_provider or (may_ask and not options.remove and _agrees(question)))

    context = setup_context(settings)._replace(
        may_displace=may_displace,
        fail_closed=options.fail_closed,
        has_skill=not options.no_skill,
        allows_tools=options.allow_tools,
    )
    names = list(dict.fromkeys(options.names)) or default_names(context, options.remove)
    if not names:
        raise NotFound("No agent was found", f"Name one: {_NAMES}")
    if options.fail_closed and not any(name in TARGETS and TARGETS[name].can_fail_closed for name in names):
        raise BadRequest(f"Only {_FAILING_CLOSED} can be told to fail closed", "Leave out --fail-closed")
    works = [work_for(context, name, options.remove) for name in names]
    for work in works:
        _show(work, options.remove, settings.home)
    pending = [work for work in works if work.changes]
    status = FAILED if any(work.problem for work in works) else DONE
    if not pending or options.dry_run:
        print("Nothing was changed.")
        return status
    if not options.yes and not (may_ask and _agrees("Make these changes?")):
        print("Nothing was changed." + ("" if may_ask else " Add --yes to make these changes."))
        return status if may_ask else USAGE
    done = [work.name for work in pending if _carry_out(work, settings.home)]
    if options.allow_tools is None and not options.remove:
        status = max(status, _offer_to_allow(context, done, may_ask))
    return status if len(done) == len(pending) else FAILED


def _offer_to_allow(context: Context, names: list[str], may_ask: bool) -> int:
    """A question of its own, which `--yes` does not answer: it takes away a check that the user has now."""
    allowing = context._replace(allows_tools=True)
    if not (works := [work for name in names if (work := work_for(allowing, name, False)).changes]):
        return DONE
    print(f"\nThese tools only read your history: {', '.join(context.read_only_tools())}.")
    if not may_ask:
        print(
            f"To let them run unasked: threadkeep setup {' '.join(one.name for one in works)} --allow-tools"
        )
        return DONE
    for work in works:
        _show(work, False, context.settings.home)
    if not _agrees("Let them run without approval?"):
        return DONE
    carried_out = [_carry_out(work._replace(notes=[]), context.settings.home) for work in works]
    return DONE if all(carried_out) else FAILED


def _settings() -> Settings:
    """A broken config.toml must not keep the hooks from being removed."""
    try:
        return load_settings(os.environ)
    except BadSetting as error:
        settings = load_settings(os.environ | {"THREADKEEP_CONFIG": os.devnull})
        warn([f"{error} Until then, the hooks and the server fail."])
        return settings._replace(env=dict(os.environ))


def _name(text: str) -> str:
    if text not in (*TARGETS, TIMER):
        raise ArgumentTypeError(f"{text!r} is not one of {_NAMES}")
    return text


def _agrees(question: str) -> bool:
    print(safe(f"{question} [y/N] "), end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _show(work: Work, is_removal: bool, home: str) -> None:
    if work.problem:
        _complain(work.name, work.problem)
    elif work.changes:
        print(styled(work.name, "bold"))
    elif not is_removal:
        print(f"{styled(work.name, 'bold')} is already set up.")
    for change in work.changes:
        verb = "create" if change.before is None else "delete" if change.after is None else "change"
        print(f"  {verb} {place(change.file.path, home)}")
        for edit in change.edits:
            print(styled(safe(f"    {edit}"), "dim"))


def _carry_out(work: Work, home: str) -> bool:
    """Whether it succeeded."""
    try:
        backups = [backup for change in work.changes if (backup := apply(change))]
    except ThreadkeepError as problem:
        _complain(work.name, problem)
        return False
    print(f"\n{styled(work.name, 'bold')}: done.")
    for line in (*(f"Backup: {place(backup, home)}" for backup in backups), *work.notes):
        print(safe(f"  {line}"))
    return True


def _complain(name: str, problem: ThreadkeepError) -> None:
    sys.stdout.flush()
    note(f"threadkeep: {name}: {problem}")
