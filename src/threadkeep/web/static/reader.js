// The transcript: open at the words asked for or where it was left, and bring in more without leaving the page.
import { load } from "./page.js";
import { placeAmong, remember, returnTo } from "./visit.js";

const transcript = document.getElementById("transcript");
const unfold = document.getElementById("unfold");
const all = (selector) => [...transcript.querySelectorAll(selector)];
const isUnfolded = () => unfold.getAttribute("aria-pressed") === "true";
const nearing = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && extend(entry.target)),
  { rootMargin: "600px" },
);

function watchEnd() {
  nearing.disconnect();
  const later = document.getElementById("later");
  if (later) nearing.observe(later);
}

async function extend(pager) {
  if (pager.ariaBusy) return;
  pager.ariaBusy = "true";
  const page = await load(pager.querySelector("a").href).catch(() => null);
  pager.ariaBusy = null;
  // After a failure, the next click follows the link and shows the reason.
  if (!page?.getElementById("transcript")) return pager.classList.add("failed");
  page.getElementById(pager.id === "later" ? "earlier" : "later")?.remove();
  const steps = [...page.getElementById("transcript").children];
  for (const step of steps) if (step.matches("details") && isUnfolded()) step.open = true;
  const anchor = pager.nextElementSibling;
  const top = anchor?.getBoundingClientRect().top;
  pager.replaceWith(...steps);
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  watchEnd();
}

transcript.addEventListener("click", (event) => {
  const pager = event.target.closest("a")?.closest(".pager:not(.failed)");
  if (!pager) return;
  event.preventDefault();
  extend(pager);
});

unfold.addEventListener("click", () => {
  unfold.setAttribute("aria-pressed", String(!isUnfolded()));
  for (const step of transcript.querySelectorAll("details")) step.open = isUnfolded();
});

function showTarget() {
  const target = transcript.querySelector(".target");
  if (!target) return;
  const mark = target.querySelector("mark.best") ?? target.querySelector("mark");
  const { top, bottom, height } = target.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) target.scrollIntoView({ block: height < innerHeight ? "center" : "start" });
  if (mark?.getBoundingClientRect().bottom > innerHeight * 0.9) mark.scrollIntoView({ block: "center" });
}

async function restore({ place, unfolded, toggled }) {
  if (place && !document.getElementById(place.id)) {
    // It was in a part that had been brought in later.
    const page = await load(`/session?${new URLSearchParams({ ref: place.id })}`).catch(() => null);
    const around = page?.getElementById("transcript");
    around?.querySelector(".target")?.classList.remove("target");
    if (around) transcript.replaceChildren(...around.children);
  }
  unfold.setAttribute("aria-pressed", String(unfolded));
  for (const step of all("details")) step.open = unfolded !== toggled.includes(step.id);
  returnTo(place);
  // With too little below it, the place cannot reach the top of the screen.
  const later = document.getElementById("later");
  if (later?.getBoundingClientRect().top < innerHeight) await extend(later);
  returnTo(place);
}

history.scrollRestoration = "manual";
// Until the place is restored, it is still the one to remember.
let left = remember(() => left ?? {
  place: placeAmong(all(".step")),
  unfolded: isUnfolded(),
  toggled: all("details").filter((step) => step.open !== isUnfolded()).map((step) => step.id),
});
if (left) await restore(left);
else showTarget();
left = null;
watchEnd();
