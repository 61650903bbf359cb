"""What an agent that is held to its reach sees of the hub."""

from agents import Claude


def test_the_hubs_sessions_are_beyond_reach_and_its_notes_are_not(laptop, join):
    desk = join("desk")
    elsewhere = Claude(laptop.home, cwd=str(laptop.shop)).user("an okapi on the laptop")
    with laptop.open() as memory:
        memory.notes.add("An okapi is no giraffe.", "Zoo", project=laptop.shop)
    laptop.push_shop()
    me = Claude(desk.home, cwd=str(desk.shop)).user("an okapi at the desk")
    desk.cli("sync")
    assert len(desk.search("okapi")) == 3
    with desk.cli.mcp(cwd=desk.shop, CLAUDE_CODE_SESSION_ID=me.id, THREADKEEP_REACH_ONLY="true") as agent:
        found = agent.call("memory_recall", query="okapi")
        assert "at the desk" in found and "giraffe" in found and "on the laptop" not in found
        agent.call("memory_read", fails=True, ref=elsewhere.id)
        agent.call("memory_handoff", fails=True, session=elsewhere.id)
