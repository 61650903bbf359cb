"""Clients decide from a tool's annotations whether it needs the user's approval."""


def test_every_tool_has_every_annotation_and_no_default_one_is_destructive(cli):
    with cli.mcp() as agent:
        default = [tool["annotations"] for tool in agent.tools().values()]
    with cli.mcp("--tools", "core,family,anolisa") as agent:
        hints = {name: tool["annotations"] for name, tool in agent.tools().items()}
    for one in (*default, *hints.values()):
        assert one.keys() == {"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}
        assert not one["readOnlyHint"] or (one["idempotentHint"] and not one["destructiveHint"])
    assert not any(one["destructiveHint"] or one["openWorldHint"] for one in default)
    assert not hints["memory_remember"]["readOnlyHint"] and hints["mem_write"]["destructiveHint"]
