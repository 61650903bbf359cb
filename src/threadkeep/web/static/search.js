// Search as you type. The address always says what is shown, so it can be shared.
import { isTyping, load } from "./page.js";

const PAUSE = 90;
const form = document.getElementById("search");
const results = document.getElementById("results");
const tally = document.getElementById("tally");
const links = () => [...results.querySelectorAll("a.title")];
let timer, request;

async function show(address) {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  try {
    const page = await load(address, signal);
    if (signal.aborted) return;
    history.replaceState(null, "", address);
    document.title = page.title;
    tally.textContent = page.getElementById("tally")?.textContent ?? "";
    results.replaceChildren(...(page.getElementById("results") ?? page.getElementById("main")).childNodes);
  } catch {
    if (signal.aborted) return;
    tally.textContent = "The server does not answer. Start it again with `threadkeep serve`.";
    results.replaceChildren();
  }
}

function search() {
  const values = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return show(values.size ? `/?${values}` : "/");
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(search, PAUSE);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await search();
  links()[0]?.focus();
});

results.addEventListener("click", async (event) => {
  if (event.target.id !== "more") return;
  event.preventDefault();
  const seen = links().length;
  await show(event.target.href);
  links()[seen]?.focus();
});

document.addEventListener("keydown", (event) => {
  const box = form.elements.q;
  const isArrow = event.key.startsWith("Arrow");
  if (event.isComposing || (isTyping(event) && !(event.target === box && isArrow))) return;
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  if (!step && event.key !== "Escape") return;
  event.preventDefault();
  const all = links();
  const next = step ? Math.min(all.indexOf(document.activeElement) + step, all.length - 1) : -1;
  (all[next] ?? box).focus();
});

if (form.elements.q.value) form.elements.q.setSelectionRange(1e9, 1e9);
