"""Words and whose they really are, which is not always the role that an agent files them under."""

from threadkeep.base.model import Role
from threadkeep.tuples import NamedTuple


class Speech(NamedTuple):
    role: Role
    text: str
    label: str = ""
