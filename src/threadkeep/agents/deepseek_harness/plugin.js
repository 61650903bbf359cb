// threadkeep for DeepSeek Harness. Written by `threadkeep setup`, which replaces any edit.

import { randomUUID } from "node:crypto";
import { brief, failureHint, hint, hook, textOf } from "./command.mjs";
import launch from "./launch.mjs";
import { server } from "./server.mjs";

const FAILED = /^\[exit code: [1-9]\d*\]\s*$/m;

export const name = "threadkeep";
export const inject = ["tools"];

const callTool = server();
const about = ({ header }) => ({ session_id: header.id, cwd: header.cwd });

function message({ header }, text) {
  const source = header.version < 4 ? { kind: "plugin", plugin: name } : { kind: name };
  return { id: randomUUID(), role: "user", source, content: [{ type: "text", text }] };
}

function tool(listed) {
  return {
    name: `${name}_${listed.name}`,
    description: listed.description,
    parameters: listed.parameters,
    output: { schema: { type: "string" }, render: (_args, text) => [{ type: "text", text }] },
    async execute(args, { agent }) {
      const { id, cwd } = agent?.session.header ?? {};
      return textOf(await callTool(listed.name, args, { client: launch.client, session: id, cwd }));
    },
  };
}

export function apply(ctx) {
  const compacted = new WeakSet();
  for (const listed of launch.tools) ctx.effect(() => ctx.tools.register(tool(listed)));

  // Compaction takes nothing out of the log, so there is no checkpoint to save.
  ctx.on("session/event", (session, { type }) => {
    if (type === "compaction/summary") compacted.add(session);
    // The web app's sessions never end, so the end of a turn stands in.
    if (type === "turn/end" && session.header.origin !== "subagent") void hook("end", about(session));
  });

  ctx.on("agent/pre-step", async ({ agent: { session }, messages, turn, step }, next) => {
    const decision = await next();
    // A message of ours must not be what starts a turn.
    if (decision.kind !== "enter" || (step === 1 && !decision.messages.length)) return decision;
    const prompt = textOf(messages.flatMap(({ source, content }) => (source.kind === "user" ? content : [])));
    const isAsked = prompt && session.header.origin !== "subagent"; // A sub-agent has its task.
    const told = await Promise.all([
      compacted.delete(session) ? brief(about(session)) : "",
      isAsked && turn === 1 && step === 1 ? hook("start", about(session)) : "",
      isAsked ? hint("prompt", { ...about(session), prompt }) : "",
    ]);
    const ours = told.filter(Boolean).map((text) => message(session, text));
    return ours.length ? { ...decision, messages: [...decision.messages, ...ours] } : decision;
  });

  ctx.on("tools/post-execute", async ({ name: called, arguments: args, agent }, { content }, next) => {
    const decision = await next();
    if (!agent || !["bash", "pwsh"].includes(called) || !FAILED.test(textOf(content))) return decision;
    const told = await failureHint(about(agent.session), args.command, textOf(content));
    if (!told) return decision;
    return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), message(agent.session, told)] };
  });
}
