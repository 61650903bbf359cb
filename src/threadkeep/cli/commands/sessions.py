"""List sessions, the most recently active first.

threadkeep sessions --project shop --since 7d
threadkeep sessions --agent ops
"""

from argparse import ArgumentParser, Namespace

from threadkeep.api import maintenance
from threadkeep.api.paging import session_page
from threadkeep.api.view import View
from threadkeep.base.model import Results, Session, count_text, whence
from threadkeep.cli import options as shared
from threadkeep.cli import terminal
from threadkeep.cli.progress import catch_up
from threadkeep.cli.terminal import DONE, one_line, place, styled, when
from threadkeep.formats.spec import StoreChoice
from threadkeep.search.request import Query

IS_PAGED = True

_SCREENFUL = 30


def configure(parser: ArgumentParser) -> None:
    shared.add_limit(parser, None, f"{_SCREENFUL} on a terminal, else all")
    shared.add_filters(parser)
    shared.add_json(parser)
    gateway = parser.add_argument_group("a gateway with several agents")
    gateway.add_argument("--agent", metavar="ID", help="one configured agent's store")
    gateway.add_argument("--all-agents", action="store_true", help="every configured agent's store")
    gateway.add_argument("--store", metavar="PATH", help="this store, configured or not")
    gateway.add_argument("--acp", action="store_true", help="only sessions with ACP metadata")


def run(view: View, options: Namespace) -> int:
    warnings = catch_up(view.store, options.demo)
    chosen = None
    if options.agent is not None or options.all_agents or options.store is not None:
        chosen = maintenance.sessions_in_stores(
            view.store, StoreChoice(options.agent, options.all_agents, options.store)
        )
    fills_screen = options.limit is None and not options.json and terminal.is_interactive()
    limit = _SCREENFUL if fills_screen else options.limit

    def listing(query: Query) -> Results[Session]:
        if chosen is None and not options.acp:
            return view.sessions(query)
        found = view.sessions(query._replace(enough=None))
        in_store = (one for one in found if chosen is None or (one.client, one.id) in chosen)
        return Results((one for one in in_store if one.acp or not options.acp), found.warnings)

    page = session_page(listing, Query(filters=shared.filters(options)), limit)
    shown, warnings = page.sessions, warnings + page.warnings
    if options.json:
        terminal.print_json({"sessions": shown, "warnings": warnings})
        return DONE
    terminal.mark_recall()
    for session in shown:
        print(styled(one_line(session.title or "(no title)", 100), "bold"))
        print(styled(f"  {one_line(' · '.join(_details(session, view.settings.home)), 600)}", "dim"))
    more = f"; showing {len(shown)} (see --limit)" if len(shown) < page.total else ""
    print(f"{count_text(page.total, 'session')}{more}.")
    terminal.warn(warnings)
    return DONE


def _details(session: Session, home: str) -> list[str]:
    acp = session.acp or {}
    details = (
        when(session.updated),
        f"{session.client}:{session.id}",
        session.key,
        place(session.project, home),
        whence(session.author, session.machine),
        count_text(session.messages, "message"),
        session.relation != "root" and session.relation,
        session.peer and f"sealed to {session.channel or 'peer'} {session.peer}",
        acp
        and " ".join(
            ["ACP", *(str(acp[name]) for name in ("backend", "agent", "mode", "state") if name in acp)]
        ),
        not (session.on_disk or session.author) and "only in threadkeep",
    )
    return [detail for detail in details if detail]
