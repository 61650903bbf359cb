// Stepping through a run. What is still ahead is dimmed.

const PAUSE = 700;
const position = document.getElementById("position");
const play = document.getElementById("play");
let timer;

function show() {
  const now = position.valueAsNumber;
  document.getElementById("shown").value = `Step ${now} of ${position.max}`;
  for (const step of document.querySelectorAll("[data-step]")) {
    step.classList.toggle("ahead", Number(step.dataset.step) > now);
    step.ariaCurrent = Number(step.dataset.step) === now ? "step" : null;
  }
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Replay";
}

function advance() {
  position.stepUp();
  show();
  if (position.value === position.max) pause();
}

play?.addEventListener("click", () => {
  if (timer) return pause();
  if (position.value === position.max) position.value = 0;
  play.textContent = "Pause";
  timer = setInterval(advance, PAUSE);
  show();
});

position?.addEventListener("input", () => {
  pause();
  show();
});

if (position) show();
