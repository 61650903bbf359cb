"""Writers that lay sessions out as each real agent does. All share the interface of `Writer`."""

from importlib import import_module
from pkgutil import iter_modules

from agents.databases import Hermes, OpenClawDatabase, OpenCode
from agents.files import Claude, Codex, Gemini, OpenClaw, Pi, Prime

# Those of the first release. Tests of what does not depend on the agent take these as their sample.
FILE_WRITERS = [Claude, Codex, Gemini, OpenClaw, Pi, Prime]
FIRST_WRITERS = [*FILE_WRITERS, Hermes, OpenClawDatabase, OpenCode]
_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
WRITERS = FIRST_WRITERS + [writer for module in _MODULES for writer in getattr(module, "WRITERS", ())]


def having(*traits):
    """The writers whose agent records all of these, such as "forks"."""
    return [writer for writer in WRITERS if all(getattr(writer, f"has_{trait}") for trait in traits)]


__all__ = [
    "FILE_WRITERS", "FIRST_WRITERS", "WRITERS", "Claude", "Codex", "Gemini", "Hermes", "OpenClaw",
    "OpenClawDatabase", "OpenCode", "Pi", "Prime", "having",
]  # fmt: skip
