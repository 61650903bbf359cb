// Follows a sync to its end, and then shows the report that it leaves.
import { load } from "./page.js";

const PAUSE = 700;
let progress = document.getElementById("progress");

while ("running" in progress.dataset) {
  await new Promise((resume) => setTimeout(resume, PAUSE));
  const latest = (await load("/health/progress").catch(() => null))?.getElementById("progress");
  if (!latest || !("running" in latest.dataset)) {
    location.reload();
    break;
  }
  progress.replaceWith(latest);
  progress = latest;
}
