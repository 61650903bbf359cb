// threadkeep for pi, Prime Agent and oh-my-pi. Written by `threadkeep setup`, which replaces any edit.

import { failureHint, hint, hook, textOf, withHint } from "./command.mjs";

const FAILED = /Command exited with code [1-9]\d*\s*$/;

const about = ({ cwd, sessionManager }) => ({
  cwd,
  session_id: sessionManager.getSessionId(),
  transcript_path: sessionManager.getSessionFile(),
});
const unseen = (content) => ({ customType: "threadkeep", content, display: false });

export default function (pi) {
  pi.on("before_agent_start", async ({ prompt }, context) => {
    const { sessionManager } = context;
    const entries = sessionManager.getEntries();
    const isSubagent = sessionManager.getHeader()?.rlmDepth || entries.some(({ type }) => type === "session_init");
    if (isSubagent) return undefined; // It has its task.
    const hasBegun = entries.some((entry) => entry.message?.role === "assistant");
    const told = await Promise.all([
      hasBegun ? "" : hook("start", about(context)),
      hint("prompt", { ...about(context), prompt }),
    ]);
    return told.some(Boolean) ? { message: unseen(told.filter(Boolean).join("\n\n")) } : undefined;
  });

  pi.on("tool_result", async ({ toolName, input, content, structuredContent, parentToolCallId }, context) => {
    // A script that made the call may parse its output.
    if (toolName !== "bash" || parentToolCallId || !FAILED.test(textOf(content))) return undefined;
    const told = await failureHint(about(context), input.command, textOf(content));
    return told ? { content: withHint(content, told), structuredContent } : undefined;
  });

  pi.on("session_shutdown", async (_event, context) => {
    await hook("end", about(context));
  });

  pi.on("session_before_compact", async (_event, context) => {
    await hook("checkpoint", about(context));
  });

  pi.on("session_compact", async (_event, context) => {
    const brief = await hook("start", { ...about(context), source: "compact" });
    if (brief) pi.sendMessage(unseen(brief));
  });
}
