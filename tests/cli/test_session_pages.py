"""A page of sessions is the start of the whole list, and counts the rest."""

from datetime import UTC, datetime

from agents import Claude


def test_a_page_is_a_part_of_the_whole_list(home, cli):
    for day in (1, 2, 2, 2, 3, 4):  # Some were active at the very same time.
        root = Claude(home, at=datetime(2026, 3, day, tzinfo=UTC)).user(f"task of day {day}")
        Claude(home, parent=root, at=datetime(2026, 3, day, 1, tzinfo=UTC)).user("a part of it")
    everyone = cli.json("sessions")["sessions"]
    for limit in (0, 3, 20):
        assert cli.json("sessions", "--limit", str(limit))["sessions"] == everyone[:limit]
    assert "10 sessions; showing 1" in cli("sessions", "--limit", "1", "--until", "2026-03-03").stdout
    with cli.mcp() as agent:
        page = agent.call("memory_browse", limit=1, offset=1, all_projects=True)
    assert "task of day 3" in page and "6 sessions" in page and "Left out 6 sub-agents" in page
