"""Serve the web page, a JSON API and MCP over HTTP. It prints a link that signs you in.

  threadkeep serve
  threadkeep serve --port 9000 --tools core,family

Programs send THREADKEEP_TOKEN as a bearer token. Without one, each run makes its own.
"""

import os
from argparse import ArgumentParser, Namespace
from contextlib import closing

from threadkeep.api.view import View
from threadkeep.cli import options as shared
from threadkeep.cli.progress import announce_first_run
from threadkeep.cli.terminal import DONE, warn


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=shared.count, default=8377, help="0 takes a free one (%(default)s)")
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (%(default)s)"
    )
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name for this server"
    )
    agents = parser.add_argument_group("agents at /mcp")
    agents.add_argument("--tools", default="core", metavar="SETS", help="a comma list of tool sets (core)")
    agents.add_argument("--project", metavar="DIR", help="where they run, if not in the current folder")
    agents.add_argument("--session", metavar="NAME", help="their own session, if their host does not say")
    agents.add_argument("--gateway", action="store_true", help="refuse a call that names no conversation")


def run(view: View, options: Namespace) -> int:
    from threadkeep.access.scope import Identity
    from threadkeep.api.caller import serving
    from threadkeep.cli.tool_sets import choose_tools, prepared_for
    from threadkeep.web import server
    from threadkeep.web.access import Access, checked_token
    from threadkeep.web.catching_up import CatchingUp

    tools, store = choose_tools(options.tools), prepared_for(options.tools, view.store)
    chosen = os.environ.get("THREADKEEP_TOKEN", "") if options.demo else store.settings.token
    # The variables of an agent that starts this server say nothing of those that call it.
    identity = Identity.at_launch({}, options.project, options.session, options.gateway)
    with server.listen(options.host, options.port) as listener:
        access = Access(
            checked_token(chosen), listener.getsockname()[:2], [options.host, *options.allow_host]
        )
        if not options.demo:
            announce_first_run(store)
        if not access.is_loopback:
            warn(["Other machines can reach this port, and nothing is encrypted. Put TLS in front of it."])
        with closing(CatchingUp(store)) as catching_up:
            # Imported only now, so that the first sync has a start on the SDK's slow import.
            from threadkeep.web.app import build_app

            with serving(store, identity) as caller:
                app = build_app(caller, tools, access, catching_up)
                server.run(app, listener, lambda: print(_greeting(access.address, access.link), flush=True))
    return DONE


def _greeting(address: str, link: str) -> str:
    return (
        f"Open {link}\n"
        f"MCP is at {address}/mcp and JSON at {address}/api/v1, with that token as a bearer token.\n"
        "Ctrl-C stops the server."
    )
