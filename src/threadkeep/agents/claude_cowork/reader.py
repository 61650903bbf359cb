"""What Cowork's records mean: Claude Code's, less the app's wrappers and its virtual machine's paths."""

import re
from collections.abc import Iterator

from threadkeep.agents.claude_code import reader as claude_code
from threadkeep.agents.claude_cowork.tasks import read_task
from threadkeep.base.model import Json
from threadkeep.formats.items import Folder, Item, Touched, Turn
from threadkeep.formats.prompts import parted
from threadkeep.formats.summary import Summary
from threadkeep.formats.tools import NOTICE
from threadkeep.formats.unfolding import fields_of
from threadkeep.formats.values import between, mapping, without

_SHELL = "mcp__workspace__bash"
_UPLOADS = ("<uploaded_files>", "</uploaded_files>")
_MOUNTED = r"^/sessions/[^/]+/mnt/(?!\.|(?:outputs|uploads)(?:/|$))"


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "task":
        yield from read_task(fields_of(record) or {})
        return
    for item in claude_code.read(kind, _with_plain_shell(record), session):
        if isinstance(item, Turn) and item.role == "user":
            yield from _read_prompt(item)
        elif isinstance(item, Turn) and item.work:
            yield item._replace(work=[_on_host(work) for work in item.work])
        else:
            yield _on_host(item) if isinstance(item, Touched | Folder) else item


def _read_prompt(turn: Turn) -> Iterator[Turn]:
    if turn.text.startswith("<scheduled-task "):
        yield turn._replace(role="tool", label=NOTICE)
    elif turn.text.startswith(_UPLOADS[0]) and _UPLOADS[1] in turn.text:
        files = re.findall(r"<file_path>(.*?)</file_path>", between(turn.text, *_UPLOADS))
        yield from parted(turn, without(turn.text, *_UPLOADS), files)
    else:
        yield turn


def _with_plain_shell(record: Json) -> Json:
    """The app runs commands through a server of its own, whose calls would not count as commands."""
    content = mapping(mapping(record).get("message")).get("content")
    if not isinstance(content, list):
        return record
    renamed = [
        block | {"name": "Bash"} if mapping(block).get("name") == _SHELL else block for block in content
    ]
    return record | {"message": record["message"] | {"content": renamed}}


def _on_host(item: Json) -> Json:
    """The machine has each of the user's folders under its name alone. The session's gives the rest."""
    path = getattr(item, "path", None)
    return item._replace(path=re.sub(_MOUNTED, "../", path)) if isinstance(path, str) else item
