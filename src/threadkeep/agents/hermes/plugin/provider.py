"""threadkeep as Hermes's memory provider. Written by `threadkeep setup`, which replaces any edit."""

import json
import logging
import os
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

from agent.memory_provider import MemoryProvider  # type: ignore[import-not-found]

from . import bridge

# Where the owner sits. A scheduled job is not among them, since a chat may have ordered it.
_OWNERS = ("cli", "tui", "desktop", "acp", "local", "batch")
_UNATTENDED = ("cron", "subagent", "tool")
_NO_FAILURE = (None, 0, 130)  # Still running, passed, or interrupted.
_AS_OF = "This is how things stood at the last compaction. The conversation below is newer."

_log = logging.getLogger(__name__)
# A gateway makes a provider for each chat, and all share a server.
_OWNER_SERVER, _GATEWAY_SERVER = bridge.Server(), bridge.Server("--gateway")
_PROVIDERS: "WeakValueDictionary[str, ThreadkeepProvider]" = WeakValueDictionary()  # By session.


class ThreadkeepProvider(MemoryProvider):  # type: ignore[misc]
    pre_compress_checkpoint_api_version = 2

    def __init__(self) -> None:
        self._session = ""
        self._party: dict[str, Any] = {}
        self._context: str | None = None

    @property
    def name(self) -> str:
        return "threadkeep"

    def is_available(self) -> bool:
        return os.path.exists(bridge.launch()["command"][0])

    def initialize(self, session_id: str, **details: Any) -> None:
        self._session, self._party, self._context = session_id, _party(session_id, details), None
        _PROVIDERS[session_id] = self
        _watch_tools()

    def on_session_switch(self, new_session_id: str, *, reason: str = "", **_: Any) -> None:
        if new_session_id and new_session_id != self._session:
            self._session, _PROVIDERS[new_session_id] = new_session_id, self
            self._context = self._context if reason == "compression" else None

    def system_prompt_block(self) -> str:
        """Hermes asks at the start and after each compaction, even one in the middle of a turn."""
        if self._context is None:
            self._context = self._hook("start").get("context") or ""
        return self._context

    def prefetch(self, query: str, **_: Any) -> str:
        return self.hint("prompt", prompt=query)

    def hint(self, event: str, **fields: Any) -> str:
        return (self._party and self._hook(event, **fields).get("context")) or ""

    def on_session_end(self, messages: list[Any], **_: Any) -> None:
        """Hermes tells of the next session only once this returns, and does not hold up its first prompt."""
        if self._party:
            bridge.start_hook("end", self._about())

    def on_pre_compress(self, messages: list[Any], *, require_checkpoint: bool = False) -> str:
        answer = self._hook("checkpoint", messages=messages)
        if require_checkpoint and not answer["ok"]:
            raise RuntimeError(answer["error"])
        # The hook has only what is synced, but it tells `doctor` what is wrong.
        brief = self._party and (
            bridge.brief(self._session) or self._hook("start", source="compact").get("context")
        )
        self._context = f"{brief}\n\n{_AS_OF}" if brief else ""
        return ""

    def on_delegation(self, task: str, result: str, *, child_session_id: str = "", **_: Any) -> None:
        if child_session_id:
            self._hook("subagent", agent_id=child_session_id)

    def get_tool_schemas(self) -> list[Any]:
        return list(bridge.launch()["tools"])

    def handle_tool_call(self, tool_name: str, args: Any, **_: Any) -> str:
        # With no party this names neither a conversation nor a session, and the server refuses it.
        caller = {"client": "hermes", "session": self._session, "cwd": _cwd()} if self._party else {}
        server = _OWNER_SERVER if self._party.get("owner") else _GATEWAY_SERVER
        text, failed = server.call(tool_name, args, caller | self._party)
        return json.dumps({"error" if failed else "result": text}, ensure_ascii=False)

    def _about(self) -> dict[str, Any]:
        return {"session_id": self._session, "cwd": _cwd(), **self._party}

    def _hook(self, event: str, **fields: Any) -> Any:
        answer = bridge.hook(event, self._about() | fields)
        if not answer["ok"]:
            _log.warning("threadkeep: %s", answer["error"])
        return answer


@cache
def _watch_tools() -> None:
    """A memory provider's own context ignores hooks, so this takes that of an ordinary plugin."""
    with suppress(ImportError, AttributeError, TypeError):
        from hermes_cli import plugins  # type: ignore[import-not-found]

        context = plugins.PluginContext(plugins.PluginManifest("threadkeep"), plugins.get_plugin_manager())
        context.register_hook("transform_tool_result", _with_failure_hint)


def _with_failure_hint(tool_name: str, args: Any, result: Any, session_id: str = "", **_: Any) -> str | None:
    """None leaves the result as it is. Hermes parses it, so the hint goes within its JSON."""
    if tool_name != "terminal" or not (provider := _PROVIDERS.get(session_id)):
        return None
    with suppress(ValueError, TypeError, AttributeError):
        fields = json.loads(result)
        if fields.get("exit_code") not in _NO_FAILURE and (
            hint := provider.hint("failure", tool_input=args, error=fields.get("output"))
        ):
            return json.dumps(fields | {"threadkeep": hint}, ensure_ascii=False)
    return None


def _party(session: str, details: dict[str, Any]) -> dict[str, Any]:
    """The owner, a conversation as threadkeep reads it from Hermes's database, or nobody."""
    platform, chat, thread = details.get("platform"), details.get("chat_id"), details.get("thread_id")
    if not platform or (platform in _UNATTENDED and not chat):
        return {}
    if platform in _OWNERS and not chat:
        return {"owner": True}
    peer = chat or details.get("user_id") or details.get("gateway_session_key") or session
    return {"channel": str(platform), "peer": f"{peer}:{thread}" if thread else str(peer)}


def _cwd() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("TERMINAL_CWD") or "."))


def register(ctx: Any) -> None:
    ctx.register_memory_provider(ThreadkeepProvider())
