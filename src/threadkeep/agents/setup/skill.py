"""The skill file, which tells a model when the tools are worth calling."""

from threadkeep.agents.setup.plan import NAME, Context, Own, copied, read

_MARK = b"<!-- Written by `threadkeep setup`."


def skill_files(context: Context, agent_folder: str) -> list[Own]:
    """Ours in the agent's `skills`, unless the user has one of their own by that name."""
    skill = copied(f"{agent_folder}/skills/{NAME}", "agents/setup/skill.md", "SKILL.md")
    if (present := read(skill.path)) is not None and _MARK not in present:
        return []
    return [skill if context.has_skill else skill._replace(text=None)]
