"""Put a deleted or damaged transcript back, so that its own agent can resume it.

  threadkeep restore SESSION
  threadkeep restore SESSION --replace-damaged

It returns as it was when last sound, to where its agent looks now. Its sub-agents, and the files
that it depends on, come too. Nothing is destroyed: the exit status is 3 if a file is in the way.
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api import maintenance
from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, GAPS, one_line

_OUTCOMES = {
    "restored": "restored",
    "present": "already there",
    "different": "left alone, as it differs (see --replace-damaged and --to)",
    "moved": "moved the damaged file to",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION")
    parser.add_argument("--to", metavar="DIR", help="restore under this folder instead")
    parser.add_argument(
        "--replace-damaged", action="store_true", help="move a garbled, emptied or cut file aside first"
    )
    shared.add_json(parser)


def run(view: View, options: Namespace) -> int:
    catch_up(view.store, options.demo)
    files = maintenance.restore(
        view.store, options.session, to=options.to, replace_damaged=options.replace_damaged
    )
    warnings = catch_up(view.store, options.demo)  # The command depends on where the files are now.
    resume = view.read(options.session, limit=0).resume
    lines = [f"{_OUTCOMES[file.outcome]}: {one_line(file.path, 4096)}" for file in files]
    if resume and not options.to:
        lines.append(f"Resume: {terminal.safe(resume)}")
    terminal.reply(options.json, {"files": files, "resume": resume, "warnings": warnings}, lines, warnings)
    return GAPS if any(file.outcome == "different" for file in files) else DONE
