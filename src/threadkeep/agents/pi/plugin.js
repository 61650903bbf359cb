// threadkeep for pi and Prime Agent. Written by `threadkeep setup`, which replaces any edit.

import { hook } from "./command.mjs";

const about = ({ cwd, sessionManager }) => ({
  cwd,
  session_id: sessionManager.getSessionId(),
  transcript_path: sessionManager.getSessionFile(),
});
const unseen = (content) => ({ customType: "threadkeep", content, display: false });

export default function (pi) {
  pi.on("before_agent_start", async (_event, context) => {
    const { sessionManager } = context;
    const hasBegun = sessionManager.getEntries().some((entry) => entry.message?.role === "assistant");
    if (hasBegun || sessionManager.getHeader()?.rlmDepth) return undefined;
    const reminder = await hook("start", about(context));
    return reminder ? { message: unseen(reminder) } : undefined;
  });

  pi.on("session_before_compact", async (_event, context) => {
    await hook("checkpoint", about(context));
  });

  pi.on("session_compact", async (_event, context) => {
    const brief = await hook("start", { ...about(context), source: "compact" });
    if (brief) pi.sendMessage(unseen(brief));
  });
}
