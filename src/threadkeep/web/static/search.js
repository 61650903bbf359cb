// Search as you type. The address always says what is shown, so it can be shared.
import { isTyping, load } from "./page.js";
import { placeAmong, remember, returnTo, setAddress } from "./visit.js";

const PAUSE = 90;
const FIRST_WAIT = 700, LONGEST_WAIT = 5000;
const form = document.getElementById("search");
const box = form.elements.q;
const results = document.getElementById("results");
const tally = document.getElementById("tally");
const links = () => [...results.querySelectorAll("a.hit, .cards:not(.groups) a.title")];
const focusOn = (address) => links().find((link) => link.href === address)?.focus({ preventScroll: true });
let timer, request;

async function show(address, wait = FIRST_WAIT) {
  clearTimeout(timer);
  request?.abort();
  const { signal } = (request = new AbortController());
  try {
    const page = await load(address, signal);
    if (signal.aborted) return;
    setAddress(address);
    document.title = page.title;
    tally.textContent = page.getElementById("tally")?.textContent ?? "";
    const found = page.getElementById("results") ?? page.getElementById("main");
    const chosen = document.activeElement.href;
    followSync(found, wait);
    if (found.innerHTML === results.innerHTML) return;
    results.replaceChildren(...found.childNodes);
    focusOn(chosen);
  } catch {
    if (signal.aborted) return;
    tally.textContent = "The server does not answer. Start it again with `threadkeep serve`.";
    results.replaceChildren();
  }
}

// Results that came before a sync had ended are asked for again.
function followSync(found, wait) {
  if ("provisional" in found.dataset) timer = setTimeout(show, wait, location.href, Math.min(wait * 1.5, LONGEST_WAIT));
}

function search() {
  const values = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  return show(values.size ? `/?${values}` : "/");
}

form.addEventListener("input", () => {
  clearTimeout(timer);
  request?.abort();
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
  const seen = new Set(links().map((link) => link.href));
  await show(event.target.href);
  links().find((link) => !seen.has(link.href))?.focus();
});

document.addEventListener("keydown", (event) => {
  const isArrow = event.key.startsWith("Arrow");
  if (event.isComposing || (isTyping(event) && !(event.target === box && isArrow))) return;
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  if (!step && event.key !== "Escape") return;
  event.preventDefault();
  const all = links();
  const next = step ? Math.min(all.indexOf(document.activeElement) + step, all.length - 1) : -1;
  (all[next] ?? box).focus();
});

history.scrollRestoration = "manual";
const left = remember(() => ({
  place: placeAmong([...results.querySelectorAll(".cards > li")]),
  chosen: document.activeElement.href,
}));
box.focus({ preventScroll: true });
box.setSelectionRange(1e9, 1e9);
focusOn(left?.chosen);
returnTo(left?.place);
followSync(results, FIRST_WAIT);
