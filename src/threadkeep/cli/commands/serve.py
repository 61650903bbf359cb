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

_OPEN = "With no token, every user and program of this machine can read your history and change your notes."


def configure(parser: ArgumentParser) -> None:
    shared.add_address(parser, port=8377)
    parser.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name for this server"
    )
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a site whose pages may call /api and /mcp, or * for any",
    )
    parser.add_argument(
        "--no-token", action="store_true", help="let in every user and program of this machine, on loopback"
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
        token, names = checked_token(chosen, options.no_token), [options.host, *options.allow_host]
        access = Access(token, listener.getsockname()[:2], names, options.allow_origin)
        greeting = _greeting(access.address, access.link, access.is_open)
        if not options.demo:
            announce_first_run(store)
        warn([_OPEN] if access.is_open else server.exposure(listener))
        with closing(CatchingUp(store)) as catching_up:
            # Imported only now, so that the first sync has a start on the SDK's slow import.
            from threadkeep.web.app import build_app

            with serving(store, identity) as caller:
                app = build_app(caller, tools, access, catching_up)
                server.run(app, listener, lambda: print(greeting, flush=True))
    return DONE


def _greeting(address: str, link: str, is_open: bool) -> str:
    how = "with no token" if is_open else "with that token as a bearer token"
    return (
        f"Open {link}\nMCP is at {address}/mcp and JSON at {address}/api/v1, {how}.\nCtrl-C stops the server."
    )
