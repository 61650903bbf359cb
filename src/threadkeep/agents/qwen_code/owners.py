"""Which session one of Qwen Code's plans or long outputs belongs to. Neither lies with its session."""

import os
import re
from contextlib import suppress
from functools import lru_cache

from threadkeep.agents.claude_code.memory import folder_of
from threadkeep.formats.agent_files import Origin
from threadkeep.formats.sources import Owner
from threadkeep.fs.private import open_regular

_CLOCK_SLACK = 60
_NEAREST_TRANSCRIPTS = 50
_SAVED_TO = rb'output (?:has been )?saved to: [^"]{1,1024}?[/\\]([\w.-]+\.(?:output|txt))\\n'


def origin_of_plan(folders: list[str], path: str) -> Origin:
    """A plan is named after its session."""
    session = os.path.basename(path).removesuffix(".md")
    for folder in folders:
        for transcript in _transcripts(folder):
            if os.path.basename(transcript) == f"{session}.jsonl":
                return Origin(folder_of(transcript), session)
    return Origin()


def owner_of_output(folder: str, path: str) -> Owner | None:
    """The session whose transcript says that an output was saved to `path`."""
    written, times = os.lstat(path).st_mtime, {}
    for transcript in _transcripts(folder):
        with suppress(OSError):
            if (modified := os.lstat(transcript).st_mtime) >= written - _CLOCK_SLACK:
                times[transcript] = modified
    # It ended later, most likely soon.
    for transcript in sorted(times, key=times.__getitem__)[:_NEAREST_TRANSCRIPTS]:
        if os.path.basename(path) in _outputs_in(transcript, times[transcript]):
            return Owner(os.path.basename(transcript).removesuffix(".jsonl").removeprefix("agent-"))
    return None


def _transcripts(folder: str) -> list[str]:
    from glob import escape, glob

    places = ("chats", "chats/archive", "subagents/*")
    return [path for place in places for path in glob(f"{escape(folder)}/projects/*/{place}/*.jsonl")]


@lru_cache(maxsize=4096)
def _outputs_in(transcript: str, modified: float) -> set[str]:
    """`modified` only keys the cache."""
    with suppress(OSError), open_regular(transcript) as file:
        return {name.decode() for line in file if b"saved to" in line for name in re.findall(_SAVED_TO, line)}
    return set()
