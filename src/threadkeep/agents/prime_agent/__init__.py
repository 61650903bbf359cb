"""Prime Agent: roots and forks in one flat folder, sub-agents nested under session-artifacts."""

from typing import TYPE_CHECKING

from threadkeep.agents.pi import dialect
from threadkeep.agents.prime_agent import discovery, reader
from threadkeep.formats.spec import Files, Spec

if TYPE_CHECKING:
    from threadkeep.formats.family import FamilyRules


def _family() -> "FamilyRules":
    from threadkeep.agents.prime_agent.family import PrimeRules

    return PrimeRules()


SPEC = Spec(
    title="Prime Agent",
    version=2,
    read=reader.read,
    layout=dialect.LAYOUT,
    files=Files(
        discovery.find,
        ("PRIME_AGENT_CODING_AGENT_DIR", *discovery.SESSION_VARIABLES),
        of_session=discovery.files_of,
        place=discovery.place,
    ),
    start=("prime-agent",),
    resume=lambda session: ["prime-agent", "--resume", session.path or session.id],
    family=_family,
)
