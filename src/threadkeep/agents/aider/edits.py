"""Finding in a reply what it changed in a file. The model spells its edits out, under the file's name."""

import re

from threadkeep.base.model import Json

REASONING = r"(?s)<(thinking-content-\w+)>(.*?)</\1>"

_BLOCK = r"(?ms)^<{5,9} SEARCH>?[ \t]*\n(.*?)^={5,9}[ \t]*\n(.*?)^>{5,9} REPLACE[ \t]*$"
_DECORATION = "#*`: \t"


def changes_to(path: str, reply: str) -> list[dict[str, Json]]:
    """Each has the text `after`, and `before` unless that is all of the file. Other formats give none."""
    reply, changes = re.sub(REASONING, "", reply), []
    name, position = "", 0
    for block in re.finditer(_BLOCK, reply):
        # A block that names no file is for the same one as the last.
        name, position = _name_above(reply[position : block.start()]) or name, block.end()
        if _is_same(name, path):
            changes.append({"before": block[1], "after": block[2]})
    if position:
        return changes
    listings = re.finditer(r"(?ms)^([^\n]+)\n(`{3,})[^\n]*\n(.*?)^\2$", reply)
    return [{"after": listing[3]} for listing in listings if _is_same(listing[1].strip(_DECORATION), path)][
        -1:
    ]


def _name_above(text: str) -> str:
    """The name comes just before the fence, or just after it."""
    lines = (line.strip(_DECORATION) for line in text.split("\n")[-3:] if not line.startswith("```"))
    return next((line for line in lines if re.search(r"[./]\w|^\w+$", line)), "")


def _is_same(name: str, path: str) -> bool:
    name, path = name.replace("\\", "/"), path.replace("\\", "/")
    return bool(name) and (f"/{path}".endswith(f"/{name}") or name.endswith(f"/{path}"))
