"""Hooks fail in silence, so each leaves its latest failure here: one small file, gone when it next works."""

import os
import time
from contextlib import suppress

from threadkeep.fs.private import make_folder, open_regular

FOLDER = "hook-failures"

_LENGTH = 600
# A hook that was removed can never succeed again.
_KEPT_SECONDS = 14 * 86400
_UNWRITTEN = "The disk had no room for the reason. Free some space."


def record(store: str, hook: str, reason: str) -> bool:
    """`hook` is one of a fixed set of names, and `reason` is masked. False if it could not be written."""
    try:
        make_folder(f"{store}/{FOLDER}")
        flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        descriptor = os.open(f"{store}/{FOLDER}/{hook}", flags, 0o600)
        try:
            # In place: a full disk still takes an empty file, or new bytes in a block that it has.
            os.ftruncate(descriptor, os.write(descriptor, _shortened(reason).encode(errors="replace")))
        finally:
            os.close(descriptor)
    except OSError:
        return False
    return True


def clear(store: str, hook: str) -> None:
    with suppress(OSError):
        os.unlink(f"{store}/{FOLDER}/{hook}")


def recent(store: str) -> list[str]:
    """A line for each hook whose latest run failed, with the cause and a remedy."""
    lines = []
    with suppress(OSError):
        for hook in sorted(os.listdir(f"{store}/{FOLDER}")):
            with suppress(OSError), open_regular(f"{store}/{FOLDER}/{hook}") as file:
                failed = os.fstat(file.fileno()).st_mtime
                if time.time() - failed < _KEPT_SECONDS:
                    reason = _shortened(file.read(4 * _LENGTH).decode(errors="replace")) or _UNWRITTEN
                    moment = time.strftime("%Y-%m-%d %H:%M", time.localtime(failed))
                    lines.append(f"The hook `{hook.replace('.', ' ')}` failed at {moment}: {reason}")
    return lines


def _shortened(reason: str) -> str:
    """The remedy comes last, so a cut is made in the middle."""
    line, half = " ".join(reason.split()), _LENGTH // 2
    return line if len(line) <= _LENGTH else f"{line[: half - 1]}…{line[-half:]}"
