// threadkeep for Cline. Written by `threadkeep setup`, which replaces any edit.

import { brief, failureHint, hint, hook, textOf } from "./command.mjs";

// Cline fails a run whose hook takes three seconds. A message builder has a minute.
const HOOK_MILLISECONDS = 2000;
const WRAPPER = /<mode_notice>.*?<\/mode_notice>|<\/?user_(?:input|command)\b[^>]*>/gs;

let about = {};
const runningChildren = new Set();
// Promises of what we add to the messages. Cline stores none of it, so every request gets it again.
const additions = new Map();

export default {
  name: "threadkeep",
  manifest: { capabilities: ["hooks", "messageBuilders"] },

  setup(api, { session, cwd, workspaceInfo }) {
    about = { session_id: session?.sessionId, cwd: cwd ?? workspaceInfo?.rootPath };
    api.registerMessageBuilder({ name: "threadkeep", build: (messages) => build(messages).catch(() => messages) });
  },

  hooks: {
    beforeRun({ snapshot }) {
      if (snapshot.parentAgentId) runningChildren.add(snapshot.agentId);
    },

    // No event ends a session, so the end of a run stands in.
    async afterRun({ snapshot }) {
      runningChildren.delete(snapshot.agentId);
      if (!about.session_id || snapshot.parentAgentId) return;
      await Promise.race([hook("end", about), new Promise((resolve) => setTimeout(resolve, HOOK_MILLISECONDS).unref())]);
    },
  },
};

async function build(messages) {
  // A builder is not told whose messages it has. A sub-agent's task lacks the wrapper of a prompt.
  if (!about.session_id || (runningChildren.size && !messages.some(promptOf))) return messages;
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  const repeats = new Map();
  const built = [];
  for (const [place, message] of messages.entries()) {
    const [isNew, said, prompt] = [place > lastReply, wordsOf(message), promptOf(message)];
    const added = [];
    if (said.startsWith("Context summary:")) added.push(await once(said, true, () => brief(about)));
    else if (place === 0) added.push(await once("start", true, () => hook("start", about)));
    if (prompt) {
      repeats.set(prompt, (repeats.get(prompt) ?? 0) + 1);
      added.push(await once(`${repeats.get(prompt)} ${prompt}`, isNew, () => hint("prompt", { ...about, prompt })));
    }
    const content = await Promise.all(blocksOf(message).map((block) => withFailureHint(block, isNew)));
    built.push({ ...message, content: [...content, ...added.filter(Boolean).map((text) => ({ type: "text", text }))] });
  }
  return built;
}

/** What was added under this key before. Otherwise, if it `isDue`, what `ask` gives. */
function once(key, isDue, ask) {
  if (isDue && !additions.has(key)) additions.set(key, ask());
  return additions.get(key);
}

async function withFailureHint(block, isNew) {
  const isCommand = block.type === "tool_result" && block.name === "run_commands" && Array.isArray(block.content);
  const failed = isCommand && block.content.find((result) => result?.success === false);
  const text = failed && (await once(block.tool_use_id, isNew, () => failureHint(about, failed.query, failed.result || failed.error)));
  return text ? { ...block, content: block.content.map((one) => (one === failed ? { ...one, threadkeep: text } : one)) } : block;
}

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const wordsOf = (message) => (message.role === "user" ? textOf(blocksOf(message)) : "");

function promptOf(message) {
  const said = wordsOf(message);
  return /<user_(?:input|command)\b/.test(said) ? said.replace(WRAPPER, "") : "";
}
