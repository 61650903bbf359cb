"""Everything that can be set up, and the work that each needs."""

import os
import shutil

from threadkeep.agents import AGENTS, module_of
from threadkeep.agents.setup.plan import Context, SetupPlan, Target
from threadkeep.agents.setup.skill import skill_files
from threadkeep.base.errors import BadSetting, ThreadkeepError
from threadkeep.tuples import NamedTuple
from threadkeep.upkeep.setup import timer
from threadkeep.upkeep.setup.changes import Change, prepare

TIMER = "timer"
TARGETS: dict[str, Target] = {
    name: module_of(name, "setup").TARGET for name, spec in AGENTS.items() if spec.can_connect
}


class Work(NamedTuple):
    """With a `problem`, there are no changes: one agent is set up whole or not at all."""

    name: str
    changes: list[Change]
    notes: list[str]
    problem: ThreadkeepError | None = None


def default_names(context: Context, is_removal: bool) -> list[str]:
    if is_removal:
        return [*TARGETS, TIMER]
    path = context.settings.env.get("PATH", "")
    return [
        name
        for name, target in TARGETS.items()
        if name not in context.settings.exclude_clients
        and (os.path.isdir(target.folder(context)) or shutil.which(target.program, path=path))
    ]


def work_for(context: Context, name: str, is_removal: bool) -> Work:
    if not context.settings.home:
        raise BadSetting("There is no HOME, so the agents' settings have no place", "Set HOME")
    try:
        plan = timer.plan(context) if name == TIMER else _agent_plan(context, TARGETS[name])
        files = reversed(plan.files) if is_removal else plan.files
        changes = [change for file in files if (change := prepare(file, is_removal))]
    except ThreadkeepError as problem:
        return Work(name, [], [], problem)
    return Work(name, changes, list(plan.after_removing if is_removal else plan.after_adding))


def _agent_plan(context: Context, target: Target) -> SetupPlan:
    plan = target.plan(context)
    skill = skill_files(context, target.folder(context)) if target.takes_skill else []
    return plan._replace(files=[*plan.files, *skill])
