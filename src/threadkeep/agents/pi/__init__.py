"""pi: a folder of transcripts for each working directory. It has forks, and no sub-agents."""

from threadkeep.agents.pi import dialect, discovery
from threadkeep.formats.spec import Files, Spec

SPEC = Spec(
    title="pi",
    version=2,
    read=lambda kind, record, session: dialect.read_entry(record, session),
    layout=dialect.LAYOUT,
    files=Files(
        discovery.find, ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"), place=discovery.place
    ),
    start=("pi",),
    resume=lambda session: ["pi", "--session", session.path or session.id],
)
