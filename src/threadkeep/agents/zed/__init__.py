"""Zed's built-in agent: one SQLite database, with each thread as one compressed document."""

from threadkeep.agents.zed import discovery, reader
from threadkeep.formats.spec import Files, Layout, Spec

SPEC = Spec(
    title="Zed",
    version=1,
    read=reader.read,
    layout=Layout(said=("message",), times=("saved_at",), fixed_fields=("roots",)),
    files=Files(discovery.find, ("FLATPAK_XDG_DATA_HOME",)),
    totals_usage=True,
)
