"""Prime Agent: roots and forks in one flat folder, sub-agents nested under session-artifacts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from threadkeep.agents.pi import dialect
from threadkeep.agents.prime_agent import discovery
from threadkeep.base.model import Json
from threadkeep.formats.items import Item, Links, Title
from threadkeep.formats.spec import Files, Spec
from threadkeep.formats.summary import Summary
from threadkeep.formats.values import string

if TYPE_CHECKING:
    from threadkeep.formats.family import FamilyRules

_SPAWN_NAME = 0  # Ranks below a name in the transcript itself.


def read(kind: str, record: Json, session: Summary) -> Iterator[Item]:
    if kind == "transcript":
        yield from dialect.read_entry(record, session)
    elif kind == "registry":
        if (child := discovery.child_named_by(record)) and (name := string(record.get("sessionName"))):
            yield Links(child_names={child.session: name})
    else:
        yield Title(record.get("sessionName") or record.get("name"), _SPAWN_NAME)


def _family() -> "FamilyRules":
    from threadkeep.agents.prime_agent.family import PrimeRules

    return PrimeRules()


SPEC = Spec(
    title="Prime Agent",
    version=1,
    read=read,
    layout=dialect.LAYOUT,
    files=Files(
        discovery.find,
        ("PRIME_AGENT_CODING_AGENT_DIR", *discovery.SESSION_VARIABLES),
        of_session=discovery.files_of,
        place=discovery.place,
    ),
    resume=lambda session: ["prime-agent", "--resume", session.path or session.id],
    family=_family,
)
