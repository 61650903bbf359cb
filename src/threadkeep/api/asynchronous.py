"""The public API for async programs. Each call runs in a worker thread, under asyncio or trio."""

import os
from collections.abc import Callable, Coroutine, Mapping
from functools import partial, wraps
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from anyio import CancelScope, to_thread

from threadkeep.api.handle import SessionHandle
from threadkeep.api.memory import Memory
from threadkeep.api.toolbox import Toolbox
from threadkeep.base.arguments import Named
from threadkeep.base.model import Json
from threadkeep.notes.notebook import Notebook

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Blocking = TypeVar("_Blocking")


class _Face(Generic[_Blocking]):
    def __init__(self, blocking: Callable[[], _Blocking]) -> None:
        self._blocking = blocking


def _threaded(
    method: Callable[Concatenate[_Blocking, _Arguments], _Result],
) -> Callable[Concatenate[_Face[_Blocking], _Arguments], Coroutine[Any, Any, _Result]]:
    @wraps(method)
    async def call(
        face: _Face[_Blocking], /, *values: _Arguments.args, **named: _Arguments.kwargs
    ) -> _Result:
        # By name, since the notebook of a hub's member has methods of its own.
        result: _Result = await to_thread.run_sync(
            lambda: getattr(face._blocking(), method.__name__)(*values, **named)
        )
        return result

    return call


class AsyncNotebook(_Face[Notebook]):
    """A `Notebook` whose methods are awaited."""

    read = _threaded(Notebook.read)
    all = _threaded(Notebook.all)
    add = _threaded(Notebook.add)
    edit = _threaded(Notebook.edit)
    pin = _threaded(Notebook.pin)
    retire = _threaded(Notebook.retire)
    write = _threaded(Notebook.write)
    delete = _threaded(Notebook.delete)
    versions = _threaded(Notebook.versions)
    restore = _threaded(Notebook.restore)
    check = _threaded(Notebook.check)
    write_indexes = _threaded(Notebook.write_indexes)


class AsyncToolbox(_Face[Toolbox]):
    """A `Toolbox` whose `call` is awaited."""

    call = _threaded(Toolbox.call)

    def schemas(self, api: str = "openai") -> list[dict[str, Json]]:
        return self._blocking().schemas(api)


class AsyncSessionHandle(_Face[SessionHandle]):
    """A `SessionHandle` whose methods are awaited."""

    def __init__(self, handle: SessionHandle) -> None:
        super().__init__(lambda: handle)
        self.id, self.client = handle.id, handle.client

    append = _threaded(SessionHandle.append)
    messages = _threaded(SessionHandle.messages)
    rename = _threaded(SessionHandle.rename)
    delete = _threaded(SessionHandle.delete)
    roster = _threaded(SessionHandle.roster)
    send = _threaded(SessionHandle.send)
    inbox = _threaded(SessionHandle.inbox)
    save_checkpoint = _threaded(SessionHandle.save_checkpoint)
    load_checkpoint = _threaded(SessionHandle.load_checkpoint)

    async def spawn(self, name: str, *, exist_ok: bool = False) -> "AsyncSessionHandle":
        return await _handle(partial(self._blocking().spawn, name, exist_ok=exist_ok))


class AsyncMemory(_Face[Memory]):
    """A `Memory` whose methods are awaited. Use it as `async with await AsyncMemory.open() as memory`."""

    @classmethod
    async def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        env: Mapping[str, str] | None = None,
        discover: bool = True,
    ) -> Self:
        memory = await to_thread.run_sync(partial(Memory.open, path, env=env, discover=discover))
        return cls(lambda: memory)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with CancelScope(shield=True):
            await self.close()

    close = _threaded(Memory.close)
    sync = _threaded(Memory.sync)
    import_file = _threaded(Memory.import_file)
    search = _threaded(Memory.search)
    sessions = _threaded(Memory.sessions)
    show = _threaded(Memory.show)
    why = _threaded(Memory.why)
    fixes = _threaded(Memory.fixes)
    versions = _threaded(Memory.versions)
    usage = _threaded(Memory.usage)
    recap = _threaded(Memory.recap)
    family = _threaded(Memory.family)
    handoff = _threaded(Memory.handoff)
    export = _threaded(Memory.export)
    restore = _threaded(Memory.restore)
    forget = _threaded(Memory.forget)
    backup = _threaded(Memory.backup)
    rebuild = _threaded(Memory.rebuild)
    check = _threaded(Memory.check)

    @property
    def notes(self) -> AsyncNotebook:
        return AsyncNotebook(lambda: self._blocking().notes)

    async def create_session(
        self,
        name: str,
        parent: Named | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        exist_ok: bool = False,
    ) -> AsyncSessionHandle:
        return await _handle(
            partial(self._blocking().create_session, name, parent, cwd=cwd, exist_ok=exist_ok)
        )

    async def open_session(self, name: Named) -> AsyncSessionHandle:
        return await _handle(partial(self._blocking().open_session, name))

    async def tools(
        self, project: str | os.PathLike[str] = ".", session: Named | None = None
    ) -> AsyncToolbox:
        toolbox = await to_thread.run_sync(self._blocking().tools, project, session)
        return AsyncToolbox(lambda: toolbox)


async def _handle(make: Callable[[], SessionHandle]) -> AsyncSessionHandle:
    return AsyncSessionHandle(await to_thread.run_sync(make))
