"""Writers that lay sessions out as each real agent does. All share the interface of `Writer`."""

from agents.databases import Hermes, OpenClawDatabase, OpenCode
from agents.files import Claude, Codex, Gemini, OpenClaw, Pi, Prime

FILE_WRITERS = [Claude, Codex, Gemini, OpenClaw, Pi, Prime]
WRITERS = [*FILE_WRITERS, Hermes, OpenClawDatabase, OpenCode]

__all__ = [
    "FILE_WRITERS", "WRITERS", "Claude", "Codex", "Gemini", "Hermes", "OpenClaw", "OpenClawDatabase",
    "OpenCode", "Pi", "Prime",
]  # fmt: skip
