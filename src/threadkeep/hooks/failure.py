"""The hint when a command fails as one did before."""

from threadkeep.hooks.hints import Asker, Hint
from threadkeep.work.fixes import find_fixes
from threadkeep.work.history import History


def failure_hint(asker: Asker, command: str, output: str) -> Hint | None:
    history = History(asker.db, asker.masker, asker.scope.rows(asker.db))
    fixes = find_fixes(history, output, 1, exactly=True, command=command, other_than=asker.family, followed=8)
    if not fixes or (fix := fixes[0]).strength != "strong":
        return None
    heading = f"This error was mended on {fix.time:%Y-%m-%d} in {fix.client}:{fix.session} (ref {fix.ref})."
    steps = [f"{step.path}\n{step.text}" if step.path else f"$ {step.text}" for step in fix.steps]
    return Hint(fix.error, heading, [*steps, *([fix.explanation.text] if fix.explanation else [])])
