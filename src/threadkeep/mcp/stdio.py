"""Serving on stdio. The SDK drops the requests in hand when input ends, as it does at once in a pipe."""

import sys
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import NotificationOptions
from mcp.server.stdio import stdio_server

from threadkeep.mcp.repair import RepairedInput
from threadkeep.mcp.server import McpServer

_LAST_REPLIES_SECONDS = 5
_PAUSE_SECONDS = 0.005


def serve_stdio(server: McpServer) -> None:
    anyio.run(_serve, server)


async def _serve(server: McpServer) -> None:
    options = server.create_initialization_options(
        NotificationOptions(tools_changed=server.announces_changes)
    )
    to_server, requests = anyio.create_memory_object_stream[Any]()
    replies, from_server = anyio.create_memory_object_stream[Any]()
    unanswered: set[object] = set()

    async def pass_requests() -> None:
        async with reader, to_server:
            async for item in reader:
                _note(getattr(item, "message", None), unanswered)
                await to_server.send(item)
            with anyio.move_on_after(_LAST_REPLIES_SECONDS):
                while unanswered:
                    await anyio.sleep(_PAUSE_SECONDS)

    async def pass_replies() -> None:
        async with writer, from_server:
            async for item in from_server:
                await writer.send(item)
                unanswered.discard(getattr(item.message, "id", None))

    async with (
        stdio_server(anyio.wrap_file(RepairedInput(sys.stdin.buffer))) as (reader, writer),
        anyio.create_task_group() as tasks,
    ):
        tasks.start_soon(pass_requests)
        tasks.start_soon(pass_replies)
        await server.run(requests, replies, options)


def _note(message: object, unanswered: set[object]) -> None:
    if isinstance(message, types.JSONRPCRequest) and message.method != "subscriptions/listen":
        unanswered.add(message.id)
    elif isinstance(message, types.JSONRPCNotification) and message.method == "notifications/cancelled":
        unanswered -= {id for id in unanswered if id == (message.params or {}).get("requestId")}
