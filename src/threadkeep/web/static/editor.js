// Asks before typed text is left behind, and saves on Ctrl-Enter.
const form = document.getElementById("editor");
let isUnsaved = "unsaved" in form.dataset;

form.addEventListener("input", () => (isUnsaved = true));
form.addEventListener("submit", () => (isUnsaved = false));
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
