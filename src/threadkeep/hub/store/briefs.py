"""A brief of a pushed session. The hub has each call as its text, from which its work is read back."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from threadkeep.archive.messages import ref_text
from threadkeep.base.errors import NotFound
from threadkeep.base.model import Json
from threadkeep.continuity.handoff.brief import REPORTS, write_brief
from threadkeep.continuity.handoff.outline import (
    REPLY,
    RESULT,
    Content,
    Outline,
    Step,
    SubagentReport,
    with_ancestors,
)
from threadkeep.continuity.handoff.steps import kind_of_call
from threadkeep.formats.calls import command_work, work_of
from threadkeep.formats.tools import MAIL, NOTICE, OUTPUT, runs_commands
from threadkeep.formats.work import Command, Edit, Work
from threadkeep.fs.paths import resolved
from threadkeep.hub.store.database import Connection, one
from threadkeep.hub.store.sessions import Held, lineage, locate, select
from threadkeep.remote import wire

_TEXT_BYTES = 1 << 16
_EDITS = r"edit|write|patch|replace|create|save"
# A command comes first in its call's text, and then these arguments, each on a line.
_OTHER_ARGUMENT = (
    r"\n(?:description|timeout\w*|run_in_background|dangerously\w+|workdir|cwd|dir_path|directory|login"
    r"|shell|tty|pty|background|is_background|yield\w+|max_output\w+|justification|sandbox_\w+|prefix_rule"
    r"|with_esc\w+): "
)
# Outputs are most of a session's bytes, and each is fetched only if it is asked for.
_STEPS = f"""
    SELECT serial, ref, role, label, time, anchor, fingerprint, failed, files,
        CASE WHEN label <> '{OUTPUT}' THEN substr(text, 1, {_TEXT_BYTES}) ELSE '' END
    FROM messages WHERE session = %s AND label <> 'reasoning' ORDER BY time, number, serial
"""


def make_brief(db: Connection, name: str, tokens: int) -> str:
    """A brief, from the same parts of a session as a local one. Row-level security limits its ancestors."""
    held, _ = locate(db, name)
    if not held.session.messages:
        raise NotFound(f"{name!r} has no messages", "Name another session")
    steps = with_ancestors(list(_steps(db, held)), (list(_steps(db, one)) for one in _ancestors(db, held)))
    condition = "owner = %s AND parent = %s AND relation = 'subagent' ORDER BY updated DESC LIMIT %s"
    reports = [
        SubagentReport(child.session.title or "", step)
        for child in select(db, condition, held.owner, wire.digest(held.name), REPORTS)
        for step in [step for step in _steps(db, child) if step.kind == REPLY][-1:]
    ]
    return write_brief(Outline(held.name, steps, reports, held.session.cwd), tokens)


def _ancestors(db: Connection, held: Held) -> Iterator[Held]:
    """As on a member's machine, the line ends at a sub-agent, and at another project or conversation."""
    for own, theirs in pairwise(lineage(db, held)):
        is_alike = (theirs.session.project, theirs.session.peer) == (own.session.project, own.session.peer)
        if own.session.relation == "subagent" or not is_alike:
            return
        yield theirs


def _steps(db: Connection, held: Held) -> Iterator[Step]:
    rows = db.execute(_STEPS, (held.id,), binary=True).fetchall()
    for serial, ref, role, label, time, anchor, fingerprint, failed, files, data in rows:
        step = partial(Step, ref_text(ref), time=time, anchor=anchor, fingerprint=fingerprint, failed=failed)
        if role != "tool":
            yield step(kind=role, read=partial(Content, label, data.decode(errors="ignore")))
        elif label == OUTPUT:
            yield step(kind=RESULT, read=partial(_output, db, held.id, serial))
        elif label not in (NOTICE, MAIL):
            text = data.decode(errors="ignore")
            work = _work(label, text, files or [])
            changed = [resolved(one.path, held.session.cwd) for one in work if isinstance(one, Edit)]
            yield step(kind=kind_of_call(work), read=partial(Content, label, text, work), changed=changed)


def _output(db: Connection, session: int, serial: int) -> Content:
    """Its end, where a command says how it went."""
    query = f"""
        SELECT substr(text, greatest(length(text) - {_TEXT_BYTES}, 1)) FROM messages
        WHERE session = %s AND serial = %s
    """
    return Content(OUTPUT, (one(db, query, session, serial) or b"").decode(errors="ignore"))


def _work(tool: str, text: str, files: list[str]) -> list[Work]:
    name = tool.lower()
    if name.startswith("mcp_"):
        return []
    if runs_commands(name) and not re.match(r"\w+: ", text):
        folder = re.search(r"\n(?:workdir|cwd|dir_path|directory): (.+)", text)
        return command_work(
            Command(re.split(_OTHER_ARGUMENT, text, maxsplit=1)[0], folder[1] if folder else None)
        )
    if files:
        return [Edit(path, "replace") for path in files] if re.search(_EDITS, name) else []
    return work_of(tool, _arguments(name, text)) if re.search("todo|plan|task", name) else []


def _arguments(tool: str, text: str) -> Json:
    """The arguments of a plan or task tool, from their lines of `name: value`."""
    if "plan" in tool and not re.search(r"(?m)^(?:plan: )?(?:step|status): ", text):
        return {"plan": re.sub(r"(?s)\A(?:.*?\n)??plan: ", "", text) if text.lower() != tool else None}
    items: list[dict[str, str]] = [{}]
    for name, value in re.findall(r"(?m)^(?:(?:todos|plan): )?(\w+): (.*)", text):
        if name in items[-1]:
            items.append({})
        items[-1][name] = value
    return items[0] if "task" in tool else {"todos": items, "merge": "merge: True" in text}
