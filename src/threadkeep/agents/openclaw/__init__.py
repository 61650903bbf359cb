"""OpenClaw: a gateway with several agents, in JSON-lines files or, since July 2026, in SQLite."""

from collections.abc import Iterator

from threadkeep.agents.openclaw import discovery, reading
from threadkeep.base.model import Json, Session
from threadkeep.formats.scan import Scan
from threadkeep.formats.spec import Agent, Facts, Turn


class OpenClaw(Agent):
    name = "openclaw"

    def find(self, scan: Scan) -> None:
        discovery.find(scan)

    def place(self, path: str, scan: Scan) -> str | None:
        return discovery.place(path, scan)

    def read(self, kind: str, record: Json, facts: Facts) -> Iterator[Turn]:
        if kind == "transcript":
            yield from reading.read_line(record, facts)
        elif kind == "acp":
            reading.read_acp(record, facts)
        else:
            reading.read_entries(record, facts, lists_session=kind == "index")

    def resume(self, session: Session) -> list[str] | None:
        return ["openclaw", "tui", "--session", session.key] if session.key else None
