"""Serve an agent over MCP on stdio. Its tools default to the project that it runs in.

  threadkeep mcp --tools core,family

`threadkeep setup` registers it with your agents.
"""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing

from threadkeep.access.identity import Identity
from threadkeep.api.caller import serving
from threadkeep.api.view import View
from threadkeep.archive.patterns import current_masker
from threadkeep.base.errors import BadRequest
from threadkeep.cli import options as shared
from threadkeep.cli.progress import announce_first_run
from threadkeep.cli.terminal import DONE, warn


def configure(parser: ArgumentParser) -> None:
    shared.add_agent(parser)


def run(view: View, options: Namespace) -> int:
    from threadkeep.cli.tool_sets import GUEST, choose_tools, names_in, prepared_for
    from threadkeep.fs.signals import closed_at_exit
    from threadkeep.mcp.server import build_server, guest_server
    from threadkeep.mcp.stdio import serve_stdio
    from threadkeep.notes.scratch.run import Run

    tools, store = choose_tools(options.tools, has_guests=True), prepared_for(options.tools, view.store)
    settings, guest = store.settings, None
    identity = Identity.at_launch(settings.env, options.project, options.session, options.gateway)
    with ExitStack() as stack:
        at_end = stack.enter_context(closed_at_exit())
        if GUEST in names_in(options.tools):
            from threadkeep.cli.anolisa import arrive, load_layout

            if options.gateway:
                raise BadRequest(f"The {GUEST} tools keep no conversations apart", "Use --tools core")
            guest = arrive(at_end, load_layout(settings.env), tuple(current_masker(settings).own_patterns))
        if guest and not tools:
            serve_stdio(guest_server(guest))
            return DONE
        announce_first_run(store)
        caller = stack.enter_context(serving(store, identity))
        own = at_end.enter_context(closing(Run(settings, lambda text: warn([text]))))
        serve_stdio(build_server(caller._replace(run=own), tools, can_notify=True, guest=guest))
    return DONE
