"""Words and whose they really are, which is not always the role that an agent files them under."""

from typing import NamedTuple

from threadkeep.base.model import Role


class Speech(NamedTuple):
    role: Role
    text: str
    label: str = ""
