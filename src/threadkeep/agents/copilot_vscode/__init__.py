"""GitHub Copilot Chat in VS Code: one document for each chat, stored whole or as a log of changes to it."""

from threadkeep.agents.copilot_vscode import discovery, hooks, reader
from threadkeep.formats.spec import Borrowing, Files, Host, Layout, Spec

SPEC = Spec(
    title="Copilot in VS Code",
    version=1,
    read=reader.read,
    layout=Layout(fixed_fields=("anchor",)),
    files=Files(discovery.find),
    host=Host(
        events={"start": "SessionStart", "prompt": "UserPromptSubmit", "failure": "PostToolUse"},
        event=hooks.event,
        borrows=Borrowing(hooks.is_caller, hooks.own_file),
        failure=hooks.failure,
    ),
    unmarked_forks=True,
)
