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
    shared.add_address(parser, port=8377)
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name for this server"
    )
    shared.add_agent(parser.add_argument_group("agents at /mcp"))


def run(view: View, options: Namespace) -> int:
    from threadkeep.access.identity import Identity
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
        warn(server.exposure(listener))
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
