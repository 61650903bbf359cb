"""Which session a transcript of oh-my-pi is, and where it came from."""

import re
from collections.abc import Iterator

from threadkeep.agents.pi import dialect
from threadkeep.base.model import Json
from threadkeep.formats.sources import Owner
from threadkeep.formats.values import file_name, string

# A session's file is `<time>_<id>.jsonl`, and its sub-agents' lie in the folder `<time>_<id>`.
STEM = r"\d{4}-\d\d-\d\dT[\d-]+Z?_[^/]+"


def identify(path: str, records: Iterator[Json]) -> Owner | None:
    if not (header := dialect.header(path, records)):
        return None
    own, parent = lasting_part(path), string(header.get("parentSession"))
    observed: dict[str, Json] = {"aliases": [f"file:{own}"]}
    if "/" in own:
        # A fork gets copies of its source's sub-agents, whose headers still name the source.
        above = lasting_part(parent) if parent else f"{own.rpartition('/')[0]}.jsonl"
        name = file_name(own).removesuffix(".jsonl")
        observed["aliases"].append(f"agent:{name}")
        parents = [f"file:{above}", dialect.id_in_name(above.partition("/")[0])]
        observed |= {"relation": "subagent", "parents": parents, "agent": name}
    elif parent:  # An id or a path.
        parents = [f"file:{lasting_part(parent)}", dialect.id_in_name(parent)]
        observed |= {"relation": "fork", "parents": parents}
    return Owner(header["id"], string(header.get("cwd")), observed)


def lasting_part(path: str) -> str:
    """The end of a path that stays when a session is moved, or its project's folder is renamed."""
    found = re.search(f"/({STEM}(?:/.*)?)$", path.replace("\\", "/"))
    return found[1] if found else file_name(path)
