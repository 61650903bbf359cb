"""Aider: one Markdown file in each project, to which every launch adds a session."""

from threadkeep.agents.aider import discovery, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="Aider",
    version=1,
    read=reader.read,
    layout=Layout(said=("passage",)),
    # The variable may be relative, and then counts from each project.
    files=Files(discovery.find, other_variables=(discovery.VARIABLE,)),
    host=Host(co_author="aider@aider.chat"),
    can_connect=False,
    # It cannot pick a session, so this reloads all of the project's.
    resume=lambda session: ["aider", "--restore-chat-history"] if session.cwd else None,
)
