"""The `threadkeep` command. Start-up is most of a search's time, so a command loads only itself."""

import gc
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from threadkeep.base.errors import BadRequest, ThreadkeepError
from threadkeep.cli.terminal import FAILED, USAGE, note

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Importing makes many objects, and no garbage.


def main() -> NoReturn:
    exit_after(_run, sys.argv[1:])


def exit_after(command: Callable[[list[str]], int], words: list[str]) -> NoReturn:
    """Run a program, and turn whatever stops it into a message and a status."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        status = command(words)
        sys.stdout.flush()
    except ThreadkeepError as error:
        note(f"threadkeep: {error}")
        status = USAGE if isinstance(error, BadRequest) else FAILED
    except BrokenPipeError:
        status = 0  # The reader, such as `head`, has all that it wants.
    except OSError as error:
        note(f"threadkeep: {error}. Check that path and its disk.")
        status = FAILED
    except KeyboardInterrupt:
        note("\nStopped. Nothing is lost, and the next run carries on from here.")
        status = _INTERRUPTED
    # The store is closed and the output flushed. Tearing the interpreter down would only take time.
    os._exit(status)


def _open_closed_streams() -> None:
    """Put the null device in the place of each, so that no file of ours gets its descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def _run(words: list[str]) -> int:
    if len(words) == 3 and words[0] == "hook":
        from threadkeep.cli.commands.hook import run_if_known

        run_if_known(*words[1:])  # A hook runs at every prompt, and argparse would add a twentieth.
    from threadkeep.cli.dispatch import dispatch

    return dispatch(words)
