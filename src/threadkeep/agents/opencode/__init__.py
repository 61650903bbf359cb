"""OpenCode: one SQLite database for all projects, and before that one JSON file for each row."""

from threadkeep.agents.opencode import discovery, reader
from threadkeep.formats.spec import Files, Host, Layout, Spec

SPEC = Spec(
    title="OpenCode",
    version=2,
    read=reader.read,
    layout=Layout(
        said=("part",),
        times=("time", "message.time_created", "message.time.created"),
        fixed_fields=("directory",),
    ),
    files=Files(discovery.find, ("XDG_DATA_HOME",), other_variables=("OPENCODE_DB",)),
    host=Host(marker_variable="OPENCODE"),
    start=("opencode", "--prompt"),
    resume=lambda session: ["opencode", "-s", session.id],
    unmarked_forks=True,
)
