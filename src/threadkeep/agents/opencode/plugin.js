// threadkeep for OpenCode. Written by `threadkeep setup`, which replaces any edit.

import { brief, failureHint, hint, hook, textOf } from "./command.mjs";

export async function Threadkeep({ client, directory }) {
  // For each session, a promise of its reminder or brief. OpenCode stores neither, so each request gets it.
  const contexts = new Map();
  const parents = new Map();
  const about = (session) => ({ session_id: session, cwd: directory });
  const withParent = (session) =>
    parents.has(session) ? { ...about(parents.get(session)), agent_id: session } : about(session);

  async function messagesOf(session) {
    const answer = await client.session.messages({ path: { id: session } }).catch(() => ({}));
    return answer.data ?? [];
  }

  async function contextFor(session) {
    const isCompacted = (await messagesOf(session)).some(isSummary);
    return isCompacted ? brief(about(session)) : hook("start", about(session));
  }

  return {
    async "experimental.session.compacting"({ sessionID }) {
      const messages = await messagesOf(sessionID);
      const fresh = messages.slice(messages.findLastIndex(isSummary) + 1);
      await hook("checkpoint", { ...about(sessionID), messages: fresh.flatMap(plain) });
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID) return;
      if (!contexts.has(sessionID)) contexts.set(sessionID, contextFor(sessionID));
      const context = await contexts.get(sessionID);
      // Not as an entry of its own: some models take only one system message.
      if (context) system.push([system.pop(), context].filter(Boolean).join("\n\n"));
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const prompt = textOf(parts);
      const text = prompt && !parents.has(sessionID) && (await hint("prompt", { ...about(sessionID), prompt }));
      // Parts are ordered by id. A synthetic one is neither shown nor indexed.
      const id = `${parts.at(-1)?.id}h`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.after"({ tool, sessionID, args }, result) {
      if (tool !== "bash" || !result?.metadata?.exit) return;
      const told = await failureHint(withParent(sessionID), args?.command, result.output);
      if (told) result.output += `\n\n${told}`;
    },

    async event({ event: { type, properties } }) {
      if (type === "session.compacted") contexts.delete(properties.sessionID);
      if (type === "session.created" && properties.info?.parentID) {
        contexts.set(properties.info.id, ""); // A sub-agent has its task, and needs no reminder.
        parents.set(properties.info.id, properties.info.parentID);
        await hook("subagent", withParent(properties.info.id));
      }
      // No event ends a session, so the end of a turn stands in.
      if (type === "session.idle" && !parents.has(properties.sessionID)) await hook("end", about(properties.sessionID));
    },
  };
}

// On a user's message, `summary` is an object that means something else.
const isSummary = ({ info }) => info.summary === true && Boolean(info.finish);

/** A message's parts as chat messages, which is what a checkpoint can search. */
function plain({ info: { role, time }, parts }) {
  return parts.flatMap(({ type, text, synthetic, ignored, tool, callID, state }) => {
    const timestamp = time?.created;
    if (type === "text" && !synthetic && !ignored) return [{ role, content: text, timestamp }];
    if (type === "reasoning") return [{ role, content: "", reasoning: text, timestamp }];
    if (type !== "tool") return [];
    return [
      { role, content: [{ type: "tool_use", id: callID, name: tool, input: state.input }], timestamp },
      { role: "tool", tool_call_id: callID, content: state.output ?? state.error ?? "", timestamp },
    ];
  });
}
