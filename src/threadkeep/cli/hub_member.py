"""The actions of a machine that uses a hub."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace, _SubParsersAction
from collections.abc import Callable, Iterable
from functools import partial

from threadkeep.api.store import Store
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import ProgressLine
from threadkeep.cli.reports import print_hub
from threadkeep.cli.terminal import DONE, GAPS, one_line
from threadkeep.remote.hub import automatic
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.membership import Sharing, share, sign_in, sign_out, status, unshare, withdraw
from threadkeep.remote.hub.push import Pusher
from threadkeep.remote.hub.resolving import resolve

_Act = Callable[[Store, Namespace], int]


def add_actions(actions: "_SubParsersAction[ArgumentParser]") -> None:
    def action(act: _Act, *arguments: str) -> ArgumentParser:
        parser = shared.add_action(actions, act, *arguments)
        parser.set_defaults(member_action=act)
        shared.add_json(parser)
        return parser

    login = action(_login, "url")
    login.add_argument("--token", default="-", help="by default it is asked for, or read from stdin")
    action(_logout)
    action(_status)
    shared.add_choice(pushing := action(_push))
    pushing.add_argument(
        "--auto", action=BooleanOptionalAction, help="from now on, also push in the background; or stop that"
    )
    sharing, unsharing, withdrawing = action(_share), action(_unshare), action(_withdraw)
    for parser in (sharing, unsharing, withdrawing):
        parser.add_argument("project", metavar="PROJECT", help="its folder, name or remote")
    sharing.add_argument("--team", help="needed if you are in several")
    sharing.add_argument(
        "--usage",
        action=BooleanOptionalAction,
        help="let the team see its tokens and their cost; or stop that",
    )
    unsharing.add_argument("--team", help="by default, every team")
    withdrawing.add_argument("--yes", action="store_true", help="do it")
    resolving = action(_resolve)
    resolving.add_argument("ref", metavar="NOTE", help="its title or its ref")
    resolving.add_argument("--keep", choices=("mine", "hub"), help="without it, only show the difference")


def _say(options: Namespace, value: object, *lines: str, warnings: Iterable[str] = ()) -> int:
    return terminal.reply(options.json, value, (one_line(line, 4096) for line in lines), warnings)


def _login(store: Store, options: Namespace) -> int:
    """sign this machine in to a hub; no history is sent"""
    token = terminal.read_secret("Token: ") if options.token == "-" else options.token
    status = sign_in(store.replica, options.url, token)
    said = f"Signed in to {status.url} as {status.user}. Searches now ask it too."
    _say(
        options,
        status,
        said,
        "`threadkeep hub push --project DIR` sends it a project, and `--auto` keeps it current.",
    )
    terminal.warn([*status.problems, *status.warnings])
    return DONE


def _logout(store: Store, options: Namespace) -> int:
    """remove the token from this machine; the hub keeps what it has"""
    said = "Signed out." if store.is_signed_in else "This machine was not signed in."
    warnings = sign_out(store.replica)
    _say(options, {"warnings": warnings}, said)
    terminal.warn(warnings)
    return DONE


def _status(store: Store, options: Namespace) -> int:
    """show the hub, what is chosen and unpushed, and the projects that you can see"""
    link = Link.of(store.replica)
    warnings, found = store.catch_up(), status(link)
    found.warnings.extend(warnings)
    if options.json:
        terminal.print_json(found)
    else:
        print_hub(found)
        for project in found.projects:
            teams = f"shared with {', '.join(project.teams)}" if project.teams else "private"
            teams += f", its usage with {', '.join(project.usage_teams)}" if project.usage_teams else ""
            facts = f"{project.owner}'s, {count_text(project.sessions, 'session')}, {teams}"
            print(f"  {one_line(project.key or 'no project', 400)} ({one_line(facts, 400)})")
        terminal.warn([*found.problems, *found.warnings])
    return DONE if found.reachable and not found.problems else GAPS


def _push(store: Store, options: Namespace) -> int:
    """catch up, then send what is new in the chosen projects; a choice is remembered"""
    link = Link.of(store.replica)
    if options.auto is not None:
        automatic.set_automatic(link, options.auto)
    with ProgressLine() as line:
        gaps = store.sync(line).gaps
        pushed = Pusher(link, partial(line.count, "Pushing")).push(shared.choice(options))
    automatic.keep_trouble(link, [])
    new = f"{count_text(pushed.messages, 'new message')} and {count_text(pushed.notes, 'note')}"
    lines = [f"Pushed {new} to {link.url}: {pushed.chosen}."]
    lines += [f"Took the hub's newer text of {ref}." for ref in pushed.updated_notes]
    if options.auto is not None:
        lines.append(f"From now on it is pushed {'in the background' if options.auto else 'only by hand'}.")
    if pushed.forgotten_sessions:
        lines.append(
            f"Forgot {count_text(pushed.forgotten_sessions, 'session')}, as you did on another machine."
        )
    if gaps:
        pushed.warnings.append(
            f"This machine's history has {count_text(len(gaps), 'gap')}; see `threadkeep doctor`."
        )
    _say(options, pushed, *lines, warnings=pushed.warnings)
    return GAPS if pushed.warnings else DONE


def _share(store: Store, options: Namespace) -> int:
    """let a team read a project that you pushed, and edit its notes"""
    return _say_who(options, share(Link.of(store.replica), options.project, options.team, options.usage))


def _unshare(store: Store, options: Namespace) -> int:
    """take a project away from a team, at once"""
    return _say_who(options, unshare(Link.of(store.replica), options.project, options.team))


def _say_who(options: Namespace, now: Sharing) -> int:
    state = f"shared with {', '.join(now.teams)}" if now.teams else "private to you"
    usage = (
        f"is seen by {', '.join(now.usage_teams)}" if now.usage_teams else "is private; `--usage` shares it"
    )
    return _say(options, now, f"{now.project} is {state}." + f" Its usage {usage}." * bool(now.teams))


def _withdraw(store: Store, options: Namespace) -> int:
    """remove a project of yours from the hub and stop pushing it; this machine keeps its own"""
    project = withdraw(Link.of(store.replica), options.project, dry_run=not options.yes)
    what = f"{project.key} from the hub, with {count_text(project.sessions, 'session')} of all your machines"
    said = f"Removed {what}." if options.yes else f"That removes {what}. Add --yes to go ahead."
    return _say(options, {**project._asdict(), "withdrawn": options.yes}, said)


def _resolve(store: Store, options: Namespace) -> int:
    """settle a note that differs here and on the hub"""
    difference = resolve(Link.of(store.replica), options.ref, options.keep)
    if options.keep or options.json or not difference:
        kept = {"mine": "Both now have your text.", "hub": "Both now have the hub's text."}
        said = kept.get(options.keep, "The two are the same.")
        return _say(options, {"difference": difference, "kept": options.keep}, said)
    print(terminal.safe(difference))
    print("\nMerge what you want into your note and add `--keep mine`, or add `--keep hub`.")
    return DONE
