"""Who can see a note, in the words that a hub and its members both use."""

from threadkeep.remote import wire

ONLY_YOU = "only you"


def audience(projects: wire.ProjectList, reader: str, author: str, key: str, is_sealed: bool) -> str:
    """Such as "you and the team backend". `projects` are the reader's, who knows only of their own teams."""
    held = (one for one in projects.projects if (one.owner, one.key) == (author, key) and not is_sealed)
    teams = [team for one in held for team in one.teams]
    if author != reader:
        return f"{author}, {teams_text(teams)}, and any other team that {author} shares the project with"
    return f"you and {teams_text(teams)}" if teams else ONLY_YOU


def own_audiences(projects: wire.ProjectList, reader: str) -> dict[str, str]:
    """Who will see a new note, for each project that the reader shares."""
    keys = (one.key for one in projects.projects if one.owner == reader and one.teams)
    return {key: audience(projects, reader, reader, key, is_sealed=False) for key in keys}


def teams_text(teams: list[str]) -> str:
    return f"the team{'s' if teams[1:] else ''} {', '.join(teams)}"
