"""Whether the user allows what the server files unasked. A file that cannot be read allows nothing."""

import tomllib

import tomlkit

from threadkeep.compat.anolisa.errors import Invalid, Missing, ToolFailure
from threadkeep.compat.anolisa.layout import META, Layout
from threadkeep.compat.anolisa.tree import FileTree
from threadkeep.fs.durable import write_file
from threadkeep.notes.front_matter import clean_text

_FILE = "consent.toml"
_SCOPES = {"consolidation": "auto_consolidation", "capture": "auto_capture"}
_ANSWERS = ("allow", "deny")


def read(tree: FileTree) -> dict[str, str]:
    try:
        table = tomllib.loads(clean_text(tree.read(f"{META}/{_FILE}")))
    except Missing:
        table = {}
    except tomllib.TOMLDecodeError as error:
        raise _corrupt(error) from error
    answers = {key: table.get(key, "allow") for key in _SCOPES.values()}
    if not all(answer in _ANSWERS for answer in answers.values()):
        raise _corrupt('each value must be "allow" or "deny"')
    return answers


def allows(tree: FileTree, scope: str) -> bool:
    return read(tree)[_SCOPES[scope]] == "allow"


def change(layout: Layout, tree: FileTree, action: str, scope: str) -> None:
    if action not in _ANSWERS:
        raise Invalid(f"unknown action '{action}'; expected query, allow, or deny")
    if scope == "all":
        answers = dict.fromkeys(_SCOPES.values(), action)
    elif scope in _SCOPES:
        answers = read(tree) | {_SCOPES[scope]: action}
    else:
        raise Invalid(f"unknown scope '{scope}'; expected all, consolidation, or capture")
    with layout.meta_folder() as meta:
        write_file(meta, _FILE, [tomlkit.dumps(answers).encode()])


def _corrupt(reason: object) -> ToolFailure:
    return ToolFailure(f"other: {META}/{_FILE} is corrupt ({reason}); set the scope all with memory_consent")
