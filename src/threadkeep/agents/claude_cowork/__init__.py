"""Cowork, in Claude's desktop app: it runs Claude Code in a folder of each task's own, beside a record."""

from threadkeep.agents.claude_cowork import discovery, reader
from threadkeep.formats.spec import Files, Layout, Spec

SPEC = Spec(
    title="Claude Cowork",
    version=1,
    read=reader.read,
    layout=Layout(said=("transcript", "output")),
    files=Files(discovery.find, (discovery.VARIABLE,), place=discovery.place),
    unmarked_forks=True,
)
