"""Factory's Droid: one JSON-lines file for each session or sub-agent, with its settings beside it."""

from threadkeep.agents.droid import discovery, hooks, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="Droid",
    version=1,
    read=reader.read,
    layout=Layout(header_types=("session_start",), fixed_fields=("parent", "visibility", "summaryKind")),
    files=Files(discovery.find, (discovery.HOME_VARIABLE,), place=discovery.place),
    host=Host(
        co_author="138933559+factory-droid[bot]@users.noreply.github.com",
        events={"start": "SessionStart", "prompt": "UserPromptSubmit"},
        event=hooks.event,
    ),
    resume=lambda session: None if session.relation == "subagent" else ["droid", "--resume", session.id],
    start=("droid",),
    totals_usage=True,
)
