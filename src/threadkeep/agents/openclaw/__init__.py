"""OpenClaw: a gateway with several agents, in JSON-lines files or, since July 2026, in SQLite."""

from threadkeep.agents.openclaw import discovery, reader
from threadkeep.agents.openclaw.selection import ChosenStores
from threadkeep.agents.pi import dialect
from threadkeep.formats.spec import Files, Host, Spec

SPEC = Spec(
    title="OpenClaw",
    version=2,
    read=reader.read,
    layout=dialect.LAYOUT,
    files=Files(
        discovery.find,
        ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"),
        place=discovery.place,
        select=ChosenStores,
    ),
    host=Host(is_gateway=True),
    start=("openclaw", "tui", "--message"),
    resume=lambda session: ["openclaw", "tui", "--session", session.key] if session.key else None,
    resumes_by_key=True,
)
