"""The agents that threadkeep reads. To add one, write its module and list it here."""

from threadkeep.clients.base import Client
from threadkeep.clients.claude_code import ClaudeCode
from threadkeep.clients.openclaw import OpenClaw
from threadkeep.clients.pi import Pi
from threadkeep.clients.prime_agent import PrimeAgent

_ALL = (
    ClaudeCode(),
    OpenClaw(),
    Pi(),
    PrimeAgent(),
)

CLIENTS: dict[str, Client] = {client.name: client for client in _ALL}
