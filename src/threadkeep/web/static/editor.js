// Saves without leaving the page, so that no failure can take the typed text with it.
// Asks before typed text is left behind, and saves on Ctrl-Enter.
import { parse } from "./page.js";

const main = document.getElementById("main");
const form = () => document.getElementById("editor");
let isUnsaved = "unsaved" in form().dataset;

function complain(text) {
  const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: text });
  document.getElementById("problem").replaceChildren(notice);
  return notice;
}

async function save() {
  const body = new URLSearchParams(new FormData(form()));
  const reply = await fetch(form().action, { method: "POST", body });
  if (reply.redirected) {
    isUnsaved = false;
    return location.assign(reply.url);
  }
  const page = parse(await reply.text());
  if (page.getElementById("editor")) {
    main.replaceChildren(...page.getElementById("main").childNodes);
  } else if (reply.status === 401) {
    const link = Object.assign(document.createElement("a"), { href: "/notes", target: "_blank", textContent: "Sign in in a new tab" });
    complain("You are no longer signed in, so nothing was saved. ").append(link, ", then save again here.");
  } else {
    complain(`Nothing was saved. ${page.querySelector("[role=alert]")?.textContent ?? `The server answered ${reply.status}.`}`);
  }
  resume();
}

function resume() {
  form().inert = false;
  form().elements.body.focus({ preventScroll: true });
  document.getElementById("problem").scrollIntoView({ block: "nearest" });
}

main.addEventListener("input", () => (isUnsaved = true));

main.addEventListener("submit", (event) => {
  event.preventDefault();
  if (form().inert) return;
  form().inert = true;
  save().catch(() => {
    complain("The server does not answer. Your text is still here: save again once it is back.");
    resume();
  });
});

main.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form().requestSubmit();
});

addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
// A browser that keeps the page whole would come back to a form that has been saved.
addEventListener("pageshow", (event) => event.persisted && form().inert && location.reload());
