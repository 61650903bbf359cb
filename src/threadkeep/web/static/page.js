// What every page does: the theme, copying, sending a form once, and the key that leads to the search box.

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// Fetches one of our own pages. A refusal is a page too.
export async function load(address, signal) {
  return parse(await (await fetch(address, { signal })).text());
}

export function isTyping(event) {
  return event.target.matches("input, textarea, select") || event.ctrlKey || event.metaKey || event.altKey;
}

document.getElementById("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.theme = root.dataset.theme;
});

for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    const source = document.getElementById(button.dataset.copy);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Plain HTTP to another machine has no clipboard.
      getSelection().selectAllChildren(source);
      button.textContent = "Selected: now copy it";
    }
    setTimeout(() => (button.textContent = label), 2000);
  });
}

// The second click of a double click would meet what the first has done, and report a conflict.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

document.addEventListener("keydown", (event) => {
  // Leaving an editor would lose its text.
  if (event.key !== "/" || isTyping(event) || document.querySelector("textarea")) return;
  event.preventDefault();
  const box = document.querySelector("input[type=search]");
  if (!box) return location.assign("/");
  box.focus();
  box.select();
});
