"""Read, write and check long-term notes. They are Markdown files, so any editor works too.

threadkeep notes add "We dropped Redis: it lost carts on failover" --title "No Redis"
threadkeep notes list --project .
threadkeep notes edit "No Redis"
threadkeep notes pin "No Redis"
threadkeep notes check
"""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from threadkeep.api.view import View
from threadkeep.base.errors import BadRequest
from threadkeep.base.masking import Masker
from threadkeep.base.model import HUB_NOTE_PREFIX, count_text, to_json
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.terminal import DONE, GAPS, one_line, place, styled, when
from threadkeep.notes import display, drafts, owner, receipts
from threadkeep.notes.bundle import read_text
from threadkeep.notes.note import Note

_Action = Callable[[View, Namespace], int]
_COLOURS = {"error": "red", "warning": "yellow", "advice": "dim"}


def configure(parser: ArgumentParser) -> None:
    shared.add_json(parser)
    parser.set_defaults(action=_list, project=None, tag=None, all=False)
    actions = parser.add_subparsers(metavar="ACTION")

    def action(run: _Action, takes_ref: bool = False) -> ArgumentParser:
        inner = shared.add_action(actions, run)
        inner.set_defaults(action=run)
        if takes_ref:
            inner.add_argument(
                "ref", metavar="REF", help="a note's title, its ref, or its path in the notes folder"
            )
        shared.inherit_flags(inner)
        return inner

    listing = action(_list)
    listing.add_argument("--project", metavar="DIR", help="only this project's notes, and global ones")
    listing.add_argument("--tag", help="only notes with this tag")
    listing.add_argument("--all", action="store_true", help="superseded and deprecated notes too")
    action(_show, takes_ref=True)
    adding, editing = action(_add), action(_edit, takes_ref=True)
    for writing in (adding, editing):
        writing.add_argument("text", nargs="?", metavar="TEXT", help="Markdown, or - to read it from stdin")
        writing.add_argument("--title")
        writing.add_argument("--description", metavar="SENTENCE")
        writing.add_argument("--tag", action="append", help="may be repeated")
    belonging = adding.add_mutually_exclusive_group()
    belonging.add_argument("--project", metavar="DIR", help="by default, the repository that you are in")
    belonging.add_argument("--global", dest="is_global", action="store_true", help="for every project")
    adding.add_argument(
        "--supersedes", action="append", metavar="REF", help="a note that this makes obsolete"
    )
    adding.add_argument("--pin", action="store_true", help="give it whole to each new session")
    for marking in (_pin, _unpin, _retire):
        action(marking, takes_ref=True)
    for changing in (editing, action(_delete, takes_ref=True)):
        changing.add_argument("--version", help="refuse unless the note is still at this version")
    action(_versions, takes_ref=True)
    action(_restore, takes_ref=True).add_argument("version", nargs="?", metavar="VERSION")
    action(_check).add_argument("--all", action="store_true", help="advice and orphans too")
    action(_index)


def run(view: View, options: Namespace) -> int:
    action: _Action = options.action
    return action(view, options)


def _list(view: View, options: Namespace) -> int:
    """List current notes, the newest first."""
    project = options.project and owner.project_at(view.settings, options.project)
    notes, masker = owner.chosen(view.notes, view.scope, project, options.tag, options.all), view.store.masker
    if options.json:
        summaries = [display.summary(note, masker) for note in notes]
        folder = view.settings.notes_dir
        terminal.print_json({"folder": folder, "notes": summaries, "warnings": notes.warnings})
        return DONE
    terminal.mark_recall()
    for note in notes:
        _print_heading(view, note, masker)
    print(f"{count_text(len(notes), 'note')} in {place(view.settings.notes_dir, view.settings.home)}")
    if view.store.is_signed_in:
        print(styled("Those on the hub are found by `threadkeep search`, and listed on its own page.", "dim"))
    terminal.warn(notes.warnings)
    return DONE


def _show(view: View, options: Namespace) -> int:
    """Read a note, with its secrets masked."""
    note, masker = view.notes.read(options.ref), view.store.masker
    if options.json:
        terminal.print_json({"note": display.in_full(note, masker)})
        return DONE
    terminal.mark_recall()
    _print_heading(view, note, masker)
    if audience := view.notes._audience(note):
        print("  " + styled(one_line(f"Visible to {audience}", 4096), "dim"))
    print(f"\n{terminal.safe(masker.mask(note.body))}")
    terminal.warn([f"{note.fault}."] if note.fault else [])
    return DONE


def _add(view: View, options: Namespace) -> int:
    """Save a note, unless one has that text. Without TEXT it is read from stdin."""
    if options.text is None and sys.stdin.isatty():
        raise BadRequest("The note has no text", "Give it as an argument, or on stdin")
    draft = drafts.Draft(
        body=drafts.checked_body(_text(view, "-" if options.text is None else options.text)),
        title=options.title,
        description=options.description,
        tags=options.tag or (),
        project=None if options.is_global else owner.project_at(view.settings, options.project),
        pinned=options.pin,
    )
    saved, masker = view.notes._save(draft, options.supersedes or ()), view.store.masker
    warning = receipts.title_warning(
        saved, masker, lambda ref: f"run this again with --supersedes {shlex.quote(ref)}"
    )
    warnings = [one_line(warning, 4096)] if warning else []
    said = _receipt(view, "Saved" if saved.is_new else "Already saved as", saved.note)
    value = {"note": display.summary(saved.note, masker), "is_new": saved.is_new, "warnings": warnings}
    terminal.reply(options.json, value, [said], warnings)
    _tell_audience(view, options, saved.note)
    return DONE


def _edit(view: View, options: Namespace) -> int:
    """Change the parts given, or with none open the note in $EDITOR."""
    parts = {"title": options.title, "description": options.description, "tags": options.tag}
    parts["body"] = None if options.text is None else _text(view, options.text)
    old = view.notes.read(options.ref)
    version = options.version or old.version
    _tell_audience(view, options, old)
    if any(part is not None for part in parts.values()):
        note = view.notes.edit(options.ref, version, **parts)
    else:
        note = owner.edit_by_hand(view.notes, view.settings, options.ref, version)
    return _saved(view, options, "Saved", note)


def _pin(view: View, options: Namespace) -> int:
    """Give a note whole to each new session."""
    return _saved(view, options, "Pinned", view.notes.pin(options.ref))


def _unpin(view: View, options: Namespace) -> int:
    """Undo `pin`."""
    return _saved(view, options, "Unpinned", view.notes.pin(options.ref, False))


def _retire(view: View, options: Namespace) -> int:
    """Mark a note as no longer true. It is kept, and `restore` undoes this."""
    return _saved(view, options, "Retired", view.notes.retire(options.ref))


def _delete(view: View, options: Namespace) -> int:
    """Remove a note. Its last version is kept."""
    view.notes.delete(options.ref, options.version)
    is_final = view.store.is_signed_in and options.ref.startswith((HUB_NOTE_PREFIX, "@"))
    rest = " from the hub, with its history." if is_final else ". `threadkeep notes restore` brings it back."
    said = f"Deleted {one_line(options.ref, 4096)}{rest}"
    return terminal.reply(options.json, {"deleted": options.ref}, [said])


def _versions(view: View, options: Namespace) -> int:
    """List what was replaced or deleted at a path."""
    versions = view.notes.versions(options.ref)
    lines = [
        f"{kept.version} replaced {when(kept.replaced)} {styled(one_line(kept.file, 4096), 'dim')}"
        for kept in versions
    ]
    lines.append(count_text(len(versions), "earlier version"))
    return terminal.reply(options.json, {"versions": versions}, lines)


def _restore(view: View, options: Namespace) -> int:
    """Bring back an earlier version, by default the last."""
    return _saved(view, options, "Restored", view.notes.restore(options.ref, options.version))


def _check(view: View, options: Namespace) -> int:
    """Validate the notes and their links. Exits with 3 unless they conform."""
    review, masker = view.notes.check(), view.store.masker
    if options.json:
        terminal.print_json(display.masked(to_json(review), masker))
        return DONE if review.conformant else GAPS
    for path, severity, message in review.issues:
        if options.all or severity != "advice":
            issue = one_line(masker.mask(f"{path}: {message}."), 4096)
            print(styled(f"{severity}:", _COLOURS[severity]), issue)
    for path in review.orphans if options.all else ():
        print(styled("orphan:", "dim"), one_line(masker.mask(path), 4096))
    counts = {"note": review.notes, "link": len(review.links), "broken link": len(review.broken_links)}
    tally = ", ".join(count_text(count, noun) for noun, count in counts.items())
    print(f"{'Conformant' if review.conformant else 'Not conformant'}: {tally}.")
    return DONE if review.conformant else GAPS


def _index(view: View, options: Namespace) -> int:
    """Bring each generated index.md up to date, after editing notes by hand."""
    kept = view.notes.write_indexes()
    lines = [f"Left alone, as it is your own: {one_line(path, 4096)}" for path in kept]
    return terminal.reply(options.json, {"left_alone": kept}, [*lines, "Generated indexes are up to date."])


def _saved(view: View, options: Namespace, verb: str, note: Note) -> int:
    value = {"note": display.summary(note, view.store.masker)}
    return terminal.reply(options.json, value, [_receipt(view, verb, note)])


def _tell_audience(view: View, options: Namespace, note: Note) -> None:
    if not options.json and (audience := view.notes._audience(note)):
        sys.stdout.flush()
        terminal.note(one_line(f"Visible to {audience}.", 4096))


def _receipt(view: View, verb: str, note: Note) -> str:
    return f"{verb} {one_line(note.ref, 4096)} ({_belonging(view, note)})"


def _print_heading(view: View, note: Note, masker: Masker) -> None:
    holding = {"pinned": note.is_pinned, "deprecated": note.is_deprecated, "stale": note.is_stale}
    states = [state for state, holds in holding.items() if holds]
    details = (note.ref, _belonging(view, note), when(note.time), f"version {note.version}", *states)
    print(styled(one_line(masker.mask(note.title)), "bold"))
    print("  " + styled(one_line(" · ".join(details), 4096), "dim"))


def _belonging(view: View, note: Note) -> str:
    if note.conversation:
        return one_line(":".join(filter(None, note.conversation)))
    return place(note.project, view.settings.home) if note.project else "global"


def _text(view: View, argument: str) -> str:
    return read_text(sys.stdin.buffer, view.settings.note_limit_mb) if argument == "-" else argument
