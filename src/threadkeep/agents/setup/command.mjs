// Running threadkeep from a plugin. Nothing here throws. Written by `threadkeep setup`.

import { spawn } from "node:child_process";
import launch from "./launch.mjs";

const HOOK_MILLISECONDS = 30_000;
const BRIEF_MILLISECONDS = 15_000;
const HINT_MILLISECONDS = 10_000;

const AS_OF = "This is how things stood at the last compaction. The conversation below is newer.";

export function start(words) {
  const [program, ...options] = launch.command;
  const env = { ...process.env, ...launch.env };
  const child = spawn(program, [...options, ...words], { env, stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.on("error", () => {}); // Its end is reported by "close".
  child.stdout.setEncoding("utf8");
  return child;
}

/** What the hook has to tell the model, or "". */
export async function hook(event, fields) {
  return (await ask(["hook", launch.client, event], fields, HOOK_MILLISECONDS)).context ?? "";
}

/** The same for `prompt` and `failure`, which are not worth a long wait. */
export async function hint(event, fields) {
  return (await ask(["hook", launch.client, event], fields, HINT_MILLISECONDS)).context ?? "";
}

export const failureHint = (fields, command, error) => hint("failure", { ...fields, tool_input: { command }, error });

/** The words of a list of content blocks or parts, without what a harness or a plugin added. */
export const textOf = (blocks) =>
  (blocks ?? []).flatMap(({ type, text, synthetic }) => (type === "text" && !synthetic ? [text] : [])).join("\n");

/** Content blocks with a hint below them. The blank line is how our readers tell it from the output. */
export const withHint = (blocks, text) => [...blocks, { type: "text", text: `\n${text}` }];

/** Through `handoff`, which first catches up with the agent's database. */
export async function brief(fields) {
  const name = `${launch.client}:${fields.session_id}`;
  let text = (await ask(["handoff", name, "--json"], null, BRIEF_MILLISECONDS)).brief ?? "";
  // An id that is not known may be taken for the title of someone else's session.
  // The hook has only what is synced, but it tells `doctor` what is wrong.
  if (!text.split("\n", 1)[0].includes(` ${name}. `)) text = await hook("start", { ...fields, source: "compact" });
  return text && `${text}\n\n${AS_OF}`;
}

async function ask(words, fields, patience) {
  let timer;
  try {
    const input = JSON.stringify(fields);
    const child = start(words);
    let output = "";
    child.stdout.on("data", (piece) => (output += piece));
    child.stdin.end(input);
    timer = setTimeout(() => child.kill("SIGKILL"), patience);
    await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
    return JSON.parse(output);
  } catch {
    return {};
  } finally {
    clearTimeout(timer);
  }
}
