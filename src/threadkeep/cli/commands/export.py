"""Write a session as Markdown, HTML or JSON lines, with secrets masked.

threadkeep export SESSION > session.md
threadkeep export SESSION --output session.html
"""

import os
import sys
from argparse import ArgumentParser, Namespace

from threadkeep.api.view import View
from threadkeep.base.errors import StoreError
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE
from threadkeep.continuity.export.documents import FORMATS, document
from threadkeep.fs.durable import opened_folder, write_file


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("session", metavar="SESSION")
    parser.add_argument(
        "--format", choices=[*FORMATS, "md"], help="default: by the output's name, else markdown"
    )
    parser.add_argument("--output", "-o", metavar="FILE", help="a new file; default: standard output")


def run(view: View, options: Namespace) -> int:
    terminal.warn(catch_up(view.store, options.demo))
    format = options.format or (options.output or "").rpartition(".")[2]
    transcript = view.read(options.session)
    terminal.warn(transcript.warnings)
    text = document(transcript, format if format in FORMATS else "markdown")
    if options.output:
        _save(os.path.abspath(options.output), text)
    elif terminal.is_interactive():
        print(terminal.safe(text), end="")
    else:
        sys.stdout.buffer.write(text.encode())
    return DONE


def _save(path: str, text: str) -> None:
    try:
        with opened_folder(os.path.dirname(path)) as folder:
            write_file(folder, os.path.basename(path), [text.encode()], replace=False)
    except OSError as error:
        raise StoreError(
            f"Cannot write {path}: {error.strerror}", "Name a new file in a folder that exists"
        ) from error
