// threadkeep for OpenClaw. Written by `threadkeep setup`, which replaces any edit.

import { brief, failureHint, hint, hook, textOf, withHint } from "./command.mjs";
import launch from "./launch.mjs";
import { partyOf } from "./openclaw_callers.mjs";
import { server } from "./server.mjs";

const REMEMBERED = 2000;

// OpenClaw loads a plugin several times in one process.
const { asOwner, asGuest, sessions, spawners } = (globalThis[Symbol.for("threadkeep")] ??= {
  asOwner: server(),
  asGuest: server("--gateway"),
  sessions: new Map(), // By key: the latest run's id, folder and party, and what to tell its model.
  spawners: new Map(), // By a sub-agent's key: the session that spawned it, as it was then.
});

function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > REMEMBERED) map.delete(map.keys().next().value);
}

const speaker = (context) => spawners.get(context.sessionKey)?.party ?? partyOf(context);
const about = ({ id, cwd, party }) => ({ session_id: id, cwd, ...party });

function tool({ name, description, parameters }, context) {
  return {
    name: `threadkeep_${name}`,
    label: name,
    description,
    parameters,
    async execute(_call, args) {
      const party = speaker(context);
      // With no party this names neither a conversation nor a session, and the server refuses it.
      const caller = party && { client: "openclaw", session: context.sessionId, cwd: context.workspaceDir, ...party };
      return { content: await (party?.owner ? asOwner : asGuest)(name, args, caller ?? {}), details: {} };
    },
  };
}

/** A child's first prompt and the news of its spawning come in either order. */
async function link(key) {
  const [child, parent] = [sessions.get(key), spawners.get(key)];
  if (!child || !parent?.party) return;
  child.party = parent.party;
  await hook("subagent", { ...about(parent), agent_id: child.id });
}

async function beforePrompt({ prompt, currentUserMessage }, context) {
  const { sessionKey: key, sessionId: id, workspaceDir: cwd } = context;
  const party = speaker(context);
  let session = sessions.get(key);
  if (session?.id !== id || JSON.stringify(session?.party) !== JSON.stringify(party)) {
    session = { id, cwd, party };
    if (party && !spawners.has(key)) session.told = hook("start", about(session));
    remember(sessions, key, session);
    await link(key);
  }
  const asked = party && !spawners.has(key) && (currentUserMessage ?? prompt);
  const [told, hinted] = await Promise.all([session.told, asked && hint("prompt", { ...about(session), prompt: asked })]);
  return told || hinted ? { appendSystemContext: told || undefined, appendContext: hinted || undefined } : undefined;
}

/** The session of a run that a prompt began, if it is known whose that is. */
function running({ sessionKey, sessionId }) {
  const session = sessions.get(sessionKey);
  return session?.party && session.id === (sessionId ?? session.id) ? session : undefined;
}

async function afterTool({ toolName, args, result }, context) {
  const session = running(context);
  if (!session || toolName !== "exec" || !result?.details?.exitCode) return undefined;
  const told = await failureHint(about(session), args?.command, textOf(result.content));
  return told ? { result: { ...result, content: withHint(result.content, told) } } : undefined;
}

/** A compaction's context may hold little more than the key. */
function compacted(context) {
  const known = sessions.get(context.sessionKey);
  if (known && known.id === (context.sessionId ?? known.id)) return known;
  const session = { id: context.sessionId, cwd: context.workspaceDir, party: speaker(context) };
  remember(sessions, context.sessionKey, session);
  return session;
}

async function beforeCompaction({ messages, sessionFile }, context) {
  const session = compacted(context);
  if (!session.id || !session.party) return;
  // A manual compaction brings no messages. Then the transcript is saved, in the releases that have one.
  const said = messages?.filter(({ role }) => ["user", "assistant", "toolResult"].includes(role));
  await hook("checkpoint", { ...about(session), messages: said, transcript_path: sessionFile });
}

export default {
  id: "threadkeep",
  name: "threadkeep",
  register(api) {
    const names = launch.tools.map(({ name }) => `threadkeep_${name}`);
    api.registerTool((context) => launch.tools.map((listed) => tool(listed, context)), { names });
    api.on("before_prompt_build", beforePrompt);
    api.registerAgentToolResultMiddleware?.(afterTool, { runtimes: ["openclaw"] });
    // A gateway's sessions seldom end, so the end of a turn stands in.
    api.on("agent_end", async (_event, context) => {
      if (running(context)) await hook("end", about(running(context)));
    });
    api.on("before_compaction", beforeCompaction);
    api.on("after_compaction", (_event, context) => {
      const session = compacted(context);
      // Even with no party: a brief holds nothing but the session's own past.
      if (session.id) session.told = brief(about(session));
    });
    api.on("subagent_spawned", async ({ childSessionKey }, { requesterSessionKey }) => {
      if (!sessions.has(requesterSessionKey)) return;
      remember(spawners, childSessionKey, sessions.get(requesterSessionKey));
      await link(childSessionKey);
    });
  },
};
