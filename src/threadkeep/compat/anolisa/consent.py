"""Whether the user allows what the server files unasked. A file that cannot be read allows nothing."""

from typing import Literal

import msgspec
import tomlkit

from threadkeep.compat.anolisa.errors import EXPECTED, Invalid, Missing, ToolFailure
from threadkeep.compat.anolisa.layout import META, StoreLayout
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.fs.durable import write_file
from threadkeep.notes.front_matter import clean_text

_FILE = "consent.toml"
_SCOPES = {"consolidation": "auto_consolidation", "capture": "auto_capture"}


class _Consent(msgspec.Struct):
    auto_consolidation: Literal["allow", "deny"] = "allow"
    auto_capture: Literal["allow", "deny"] = "allow"


class _Unreadable(ToolFailure):
    """The file exists, and says nothing that can be relied on."""


def read(tree: FileTree) -> dict[str, str]:
    try:
        consent = msgspec.toml.decode(clean_text(tree.read(f"{META}/{_FILE}")), type=_Consent)
    except Missing:
        consent = _Consent()
    except (msgspec.DecodeError, *EXPECTED) as error:
        raise _Unreadable(
            f"other: cannot read capture consent in {META}/{_FILE} ({error}); set it with memory_consent"
        ) from error
    return msgspec.structs.asdict(consent)


def allows(tree: FileTree, scope: str) -> bool:
    return read(tree)[_SCOPES[scope]] == "allow"


def change(layout: StoreLayout, tree: FileTree, action: str, scope: str) -> None:
    if action not in ("allow", "deny"):
        raise Invalid(f"unknown action '{action}'; expected query, allow, or deny")
    if scope not in ("all", *_SCOPES):
        raise Invalid(f"unknown scope '{scope}'; expected all, consolidation, or capture")
    try:
        answers = read(tree)
    except _Unreadable:
        answers = dict.fromkeys(_SCOPES.values(), "deny")
    answers |= {key: action for name, key in _SCOPES.items() if scope in ("all", name)}
    with layout.meta_folder() as meta:
        write_file(meta, _FILE, [tomlkit.dumps(answers).encode()])
