"""Serve an agent over MCP on stdio. Its tools default to the project that it runs in.

claude mcp add --scope user threadkeep -- threadkeep mcp
"""

import os
from argparse import ArgumentParser, Namespace

from threadkeep.cli.progress import announce_first_run
from threadkeep.cli.terminal import DONE
from threadkeep.service import Service


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--tools", default="core", metavar="SETS", help="a comma list of tool sets (core)")
    parser.add_argument("--project", metavar="DIR", help="where the agent runs, if not in the current folder")
    parser.add_argument(
        "--session", metavar="NAME", help="the agent's own session, which a gateway must give"
    )


def run(memory: Service, options: Namespace) -> int:
    from threadkeep.mcp.server import build_server, choose_tools, serve_stdio

    tools = choose_tools(options.tools)
    folder = os.path.abspath(options.project or os.environ.get("CLAUDE_PROJECT_DIR") or ".")
    announce_first_run(memory)
    with memory.serving(folder, options.session) as agent:
        serve_stdio(build_server(agent, tools))
    return DONE
