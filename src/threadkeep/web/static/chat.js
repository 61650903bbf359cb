// The librarian's chat. A model's words are only ever set as text, or rendered by the server.
import { load, parse } from "./page.js";
import { remember } from "./visit.js";

const form = document.getElementById("chat");
const box = form.elements.message;
const conversation = document.getElementById("conversation");
const messages = [];
let request;

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text, dir: "auto" }));
}

function message(role, text) {
  return { role, parts: [{ type: "text", text }] };
}

async function* chunks(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const events = (rest + piece.value).split("\n\n");
    rest = events.pop();
    for (const event of events) if (event !== "data: [DONE]") yield JSON.parse(event.slice("data: ".length));
  }
}

async function render(block) {
  const body = new URLSearchParams({ text: block.textContent });
  const reply = await fetch("/librarian/answer", { method: "POST", body });
  if (!reply.ok) return;
  block.replaceChildren(...parse(await reply.text()).body.childNodes);
  block.classList.remove("streaming");
}

function showCall(article, { toolName, input }) {
  const call = add(article, "details", "step tool");
  const summary = add(call, "summary");
  add(summary, "b", "", toolName);
  add(summary, "span", "gist", input?.query ?? input?.path ?? input?.ref ?? "");
  add(add(call, "div", "part"), "pre", "", JSON.stringify(input, null, 2));
  return call;
}

function showResult(call, { output, errorText }) {
  const result = errorText ?? output;
  call.classList.toggle("failed", Boolean(errorText));
  if (errorText) add(call.querySelector("summary"), "span", "tag bad", "refused");
  add(add(call, "div", "part"), "pre", "", typeof result === "string" ? result : JSON.stringify(result, null, 2));
}

function showEnding(article, { trace, filesChanged, warnings }) {
  for (const warning of warnings) add(article, "p", "notice", warning);
  const facts = add(article, "p", "facts");
  for (const ref of filesChanged) add(facts, "a", "", `Changed ${ref}`).href = `/note/history?${new URLSearchParams({ ref })}`;
  if (trace) add(facts, "a", "", "Replay this run").href = `/librarian/trace?${new URLSearchParams({ id: trace })}`;
}

// Returns what the librarian said.
async function follow(reply, article) {
  if (!reply.ok) {
    const { error } = await reply.json();
    throw new Error(error.cause ? `${error.cause}. ${error.remedy}.` : error);
  }
  const said = [];
  let block, call;
  for await (const chunk of chunks(reply)) {
    if (chunk.type === "text-start") block = add(article, "div", "prose streaming");
    else if (chunk.type === "text-delta") block.append(chunk.delta);
    else if (chunk.type === "text-end") {
      block.textContent = chunk.providerMetadata?.threadkeep.text ?? block.textContent;
      said.push(block.textContent);
      await render(block);
    } else if (chunk.type === "tool-input-available") call = showCall(article, chunk);
    else if (chunk.type.startsWith("tool-output")) showResult(call, chunk);
    else if (chunk.type === "error") throw new Error(chunk.errorText);
    else if (chunk.type === "finish") {
      showEnding(article, chunk.messageMetadata);
      return said.join("\n\n");
    }
  }
  throw new Error("The reply broke off.");
}

function setBusy(article, isBusy) {
  article.ariaBusy = form.elements.send.hidden = isBusy;
  form.elements.stop.hidden = !isBusy;
  form.scrollIntoView({ block: "nearest" });
}

function explain(error) {
  if (error.name === "AbortError") return "Stopped.";
  return error instanceof TypeError ? "The server does not answer. Start it again with `threadkeep serve`." : error.message;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = box.value.trim();
  if (request || !text) return;
  box.value = "";
  add(add(conversation, "article", "step user"), "p", "said", text);
  const article = add(conversation, "article", "step assistant");
  const body = JSON.stringify({ messages: [...messages, message("user", text)] });
  const { signal } = (request = new AbortController());
  setBusy(article, true);
  try {
    const reply = await fetch("/api/chat", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
    messages.push(message("user", text), message("assistant", await follow(reply, article)));
  } catch (error) {
    add(article, "p", "notice bad", explain(error)).role = "alert";
    box.value ||= text; // So that it can be sent again.
  }
  request = null;
  setBusy(article, false);
  box.focus();
  const runs = (await load("/librarian").catch(() => null))?.getElementById("runs");
  if (runs) document.getElementById("runs").replaceWith(runs);
});

form.elements.stop.addEventListener("click", () => request?.abort());

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

history.scrollRestoration = "manual";
const left = remember(() => ({ messages, html: conversation.innerHTML, draft: box.value, scrollY }));
if (left) {
  messages.push(...left.messages);
  conversation.replaceChildren(...parse(left.html).body.childNodes);
  box.value = left.draft;
  // Leaving the page stopped the run.
  for (const article of conversation.querySelectorAll("[aria-busy=true]")) {
    article.ariaBusy = false;
    add(article, "p", "notice bad", "Stopped.");
  }
  scrollTo(0, left.scrollY);
}
box.focus({ preventScroll: true });
