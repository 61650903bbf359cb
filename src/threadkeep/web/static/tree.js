// Narrowing a large tree to the entries that hold some words, and the branches that lead to them.
const box = document.getElementById("narrow");
const items = [...document.querySelectorAll(".tree li")];

box?.addEventListener("input", () => {
  const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const item of items) item.hidden = words.length > 0;
  const found = items.filter((item) => {
    const text = item.querySelector(":scope > .node")?.textContent.toLowerCase() ?? "";
    return words.length && words.every((word) => text.includes(word));
  });
  for (let above of found) {
    for (; above; above = above.parentElement.closest("li, details")) {
      above.hidden = false;
      if (above.matches("details")) above.open = true;
    }
  }
  document.getElementById("narrowed").textContent = words.length ? `${found.length} found` : "";
});

document.querySelector(".tree [aria-current]")?.scrollIntoView({ block: "nearest" });
