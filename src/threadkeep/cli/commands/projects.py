"""List projects, the most recently active first. `move` points one that has no remote to its new folder.

threadkeep projects --since 7d
threadkeep projects move ~/drafts ~/writing/book
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api.projects import ProjectSummary, list_projects, repoint
from threadkeep.api.view import View
from threadkeep.base.model import count_text
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, place, styled, when

IS_PAGED = True

_FOLDERS_SHOWN = 4


def configure(parser: ArgumentParser) -> None:
    shared.add_filters(parser)
    shared.add_json(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    shared.inherit_flags(shared.add_action(actions, _move, "old", "new"))


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    return _move(view, options, warnings) if options.action else _list(view, options, warnings)


def _list(view: View, options: Namespace, warnings: list[str]) -> int:
    projects = list_projects(view, shared.filters(options))
    warnings += projects.warnings
    if options.json:
        terminal.print_json({"projects": projects, "warnings": warnings})
        return DONE
    for project in projects:
        print(styled(one_line(project.name, 100), "bold"))
        print(styled(f"  {one_line(' · '.join(_details(project)), 600)}", "dim"))
        print(styled(f"  {_folders(project, view.settings.home)}", "dim"))
    print(f"{count_text(len(projects), 'project')}.")
    terminal.warn(warnings)
    return DONE


def _move(view: View, options: Namespace, warnings: list[str]) -> int:
    """give the sessions and notes of the project OLD, a name or a folder, to the folder NEW"""
    done, home = repoint(view.store, options.old, options.new), view.settings.home
    what = f"{count_text(done.sessions, 'session')} and {count_text(done.notes, 'note')}"
    line = f"Moved {what} from {place(done.old, home)} to {place(done.new, home)}."
    terminal.reply(options.json, {**done._asdict(), "warnings": warnings}, [line], warnings)
    return DONE


def _details(project: ProjectSummary) -> list[str]:
    counts = count_text(project.sessions, "session"), count_text(project.notes, "note")
    return [when(project.updated), project.remote or "no remote", *counts]


def _folders(project: ProjectSummary, home: str) -> str:
    others = [place(folder, home) for folder in project.folders if folder != project.folder]
    now = place(project.folder, home) if project.folder else "not found here"
    more = f" and {len(others) - _FOLDERS_SHOWN} more" if others[_FOLDERS_SHOWN:] else ""
    return f"{now}; also seen in {', '.join(others[:_FOLDERS_SHOWN])}{more}" if others else now
