// `threadkeep mcp`, started at the first call. It ends with its host. Written by `threadkeep setup`.

import { start } from "./command.mjs";

const CALL_MILLISECONDS = 120_000;
const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "plugin", version: "1" } };
const SILENT = "threadkeep did not answer. Run `threadkeep doctor`, then `threadkeep setup`.";

/** Gives a function that calls a tool as `caller`, and throws what the tool refuses. */
export function server(...flags) {
  let connection;
  return async (name, args, caller) => {
    if (!connection?.isOpen) connection = connect(flags);
    const { ready, request } = connection;
    await ready;
    const result = await request("tools/call", { name, arguments: args, _meta: { "threadkeep/caller": caller } });
    if (result.isError) throw new Error(result.content[0].text);
    return result.content;
  };
}

function connect(flags) {
  const child = start(["mcp", ...flags]);
  const waiting = new Map();
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let sent = 0;
  let unread = "";

  function close() {
    connection.isOpen = false;
    child.kill("SIGKILL");
    for (const settle of waiting.values()) settle({});
  }

  function request(method, params) {
    return new Promise((resolve, reject) => {
      const id = ++sent;
      const timer = setTimeout(close, CALL_MILLISECONDS);
      waiting.set(id, ({ result, error }) => {
        clearTimeout(timer);
        waiting.delete(id);
        result ? resolve(result) : reject(new Error(error?.message ?? SILENT));
      });
      send({ id, method, params });
    });
  }

  child.on("error", close).on("close", close);
  child.stdout.on("data", (piece) => {
    const lines = (unread + piece).split("\n");
    unread = lines.pop();
    try {
      for (const reply of lines.map((line) => JSON.parse(line))) waiting.get(reply.id)?.(reply);
    } catch {
      close();
    }
  });
  // Only a pending call's timer keeps the host alive.
  for (const handle of [child, child.stdin, child.stdout]) handle.unref?.();
  const ready = request("initialize", HELLO).then(() => send({ method: "notifications/initialized" }));
  const connection = { isOpen: true, ready, request };
  return connection;
}
