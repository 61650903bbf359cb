"""Serve an agent over MCP on stdio. Its tools default to the project that it runs in.

claude mcp add --scope user threadkeep -- threadkeep mcp
"""

from argparse import ArgumentParser, Namespace

from threadkeep.caller import serving
from threadkeep.cli.progress import announce_first_run
from threadkeep.cli.terminal import DONE, warn
from threadkeep.scope import Identity
from threadkeep.service import Service


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--tools", default="core", metavar="SETS", help="a comma list of tool sets (core)")
    parser.add_argument("--project", metavar="DIR", help="where the agent runs, if not in the current folder")
    parser.add_argument("--session", metavar="NAME", help="the agent's own session, if its host does not say")
    parser.add_argument("--gateway", action="store_true", help="refuse a call that names no conversation")


def run(memory: Service, options: Namespace) -> int:
    from threadkeep.cli.tool_sets import choose_tools, prepared_for
    from threadkeep.mcp.server import build_server, serve_stdio
    from threadkeep.scratch.lifetime import running

    tools, memory = choose_tools(options.tools), prepared_for(options.tools, memory)
    identity = Identity.at_launch(memory.settings.env, options.project, options.session, options.gateway)
    announce_first_run(memory)
    with serving(memory, identity) as caller, running(memory.settings, lambda text: warn([text])) as own:
        serve_stdio(build_server(caller._replace(run=own), tools, can_notify=True))
    return DONE
