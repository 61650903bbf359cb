"""The terminal screen in which a person picks a session as they type."""

import asyncio
from functools import partial

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput

from threadkeep.api.resuming import Resumable, SessionFinder, startable_agents
from threadkeep.api.view import View
from threadkeep.base.errors import ThreadkeepError
from threadkeep.base.model import Transcript, count_text, exact_name
from threadkeep.cli.picker_text import preview_lines, session_line
from threadkeep.cli.terminal import one_line
from threadkeep.continuity.outline import outline

_ESCAPE_SECONDS = 0.05
_PAGE = 10
_OTHER_LINES = 3  # The prompt, the rule and the keys.


class Picker:
    """Searches and previews run in threads, so that typing never waits for them."""

    def __init__(self, view: View, finder: SessionFinder, agent: str | None) -> None:
        self._view, self._finder = view, finder
        self._agents = list(dict.fromkeys([agent, None, *startable_agents(view)]))  # None is its own.
        self._found: list[Resumable] = []
        self._found_for: str | None = None
        self._position = 0
        self._problem = ""
        self._outlines: dict[str, Transcript] = {}
        self._working = asyncio.Lock()
        self._typed = Buffer(multiline=False, on_text_changed=lambda _: self._update())
        self._app: Application[tuple[str, str | None] | None] = Application(
            Layout(self._screen()), key_bindings=self._keys(), full_screen=True
        )
        self._app.ttimeoutlen = _ESCAPE_SECONDS

    def run(self, typed: str) -> tuple[str, str | None] | None:
        """The chosen session's name, and the other agent to start, if any."""

        def begin() -> None:
            self._typed.insert_text(typed)
            self._update()

        return self._app.run(pre_run=begin)

    def _screen(self) -> HSplit:
        return HSplit(
            [
                Window(BufferControl(self._typed, [BeforeInput("Resume: ", "bold")]), height=1),
                Window(FormattedTextControl(self._list), height=self._list_height),
                Window(char="─", height=1, style="fg:ansibrightblack"),
                Window(FormattedTextControl(self._preview)),
                Window(FormattedTextControl(self._status), height=1, style="reverse"),
            ]
        )

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        moves = {"up": -1, "c-p": -1, "down": 1, "c-n": 1, "pageup": -_PAGE, "pagedown": _PAGE}
        for key, step in moves.items():
            keys.add(key)(partial(self._move, step))
        for key, step in (("tab", 1), ("s-tab", -1)):
            keys.add(key)(partial(self._change_agent, step))
        for key in ("escape", "c-c"):
            keys.add(key, eager=True)(lambda event: event.app.exit())
        keys.add("enter")(self._accept)
        return keys

    def _move(self, step: int, event: KeyPressEvent) -> None:
        self._position = max(min(self._position + step, len(self._found) - 1), 0)
        self._update()

    def _change_agent(self, step: int, event: KeyPressEvent) -> None:
        self._agents = self._agents[step:] + self._agents[:step]
        if self._chosen and self._agents[0] == self._chosen.session.client and len(self._agents) > 2:
            self._agents = self._agents[step:] + self._agents[:step]

    async def _accept(self, event: KeyPressEvent) -> None:
        await self._load()  # A quick typist's Enter comes before the results.
        if self._chosen and not event.app.is_done:
            event.app.exit(result=(exact_name(self._chosen.session), self._agents[0]))

    @property
    def _chosen(self) -> Resumable | None:
        return self._found[self._position] if self._found else None

    def _update(self) -> None:
        self._app.create_background_task(self._load())

    async def _load(self) -> None:
        """Bring the list and the preview up to what is typed and chosen by now."""
        async with self._working:
            try:
                if (typed := self._typed.text) != self._found_for:
                    self._found = await asyncio.to_thread(self._finder.find, typed)
                    self._found_for, self._position, self._problem = typed, 0, ""
                    self._app.invalidate()
                is_settled = typed == self._typed.text
                if (
                    is_settled
                    and self._chosen
                    and (name := exact_name(self._chosen.session)) not in self._outlines
                ):
                    self._outlines[name] = outline(await asyncio.to_thread(self._view.local.read, name))
            except ThreadkeepError as error:
                self._problem = str(error)
        self._app.invalidate()

    def _list_height(self) -> int:
        return max((self._app.output.get_size().rows - _OTHER_LINES) * 2 // 5, 1)

    def _list(self) -> StyleAndTextTuples:
        height, width = self._list_height(), self._app.output.get_size().columns
        first = max(min(self._position - height // 2, len(self._found) - height), 0)
        return [
            piece
            for found in self._found[first : first + height]
            for piece in session_line(found.session, found is self._chosen, width)
        ] or [("", "" if self._found_for is None else "  No session matches.")]

    def _preview(self) -> StyleAndTextTuples:
        if not self._chosen:
            return []
        rows, columns = self._app.output.get_size()
        room = rows - _OTHER_LINES - self._list_height()
        told = self._outlines.get(exact_name(self._chosen.session))
        return preview_lines(self._chosen, told, self._view.settings.home, columns, room)

    def _status(self) -> str:
        if self._problem:
            return one_line(self._problem)
        action = f"start {self._agents[0]} with its brief" if self._agents[0] else "resume"
        other = " · Tab other agent" * (len(self._agents) > 1)
        return f" Enter {action}{other} · ↑↓ choose · Esc quit · {count_text(len(self._found), 'session')}"
