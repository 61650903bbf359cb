// The transcript: open at the message asked for, and bring in more without leaving the page.
import { load } from "./page.js";

const transcript = document.getElementById("transcript");
const unfold = document.getElementById("unfold");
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

const target = transcript.querySelector(".target");
const isReturn = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
if (target && !isReturn) {
  const { top, bottom, height } = target.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) target.scrollIntoView({ block: height < innerHeight ? "center" : "start" });
}
watchEnd();
