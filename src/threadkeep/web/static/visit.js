// What a page has to remember for Back and reload. No page is cached, so the browser cannot do it.
// It is kept for one entry of one tab's history, and goes when the tab is closed.

const id = history.state?.visit ?? `visit-${Date.now()}-${Math.random()}`;
let isSigningOut = false;

export function setAddress(address) {
  history.replaceState({ visit: id }, "", address);
}

// Returns what `snapshot` gave when this visit was last left, if it was.
export function remember(snapshot) {
  setAddress(location.href);
  addEventListener("hashchange", () => setAddress(location.href));
  addEventListener("pagehide", () => (isSigningOut ? sessionStorage.clear() : store(JSON.stringify(snapshot()))));
  return JSON.parse(sessionStorage.getItem(id));
}

function store(text) {
  const others = Object.keys(sessionStorage).filter((key) => key !== id).sort();
  do {
    try {
      return sessionStorage.setItem(id, text);
    } catch {
      sessionStorage.removeItem(others[0]); // It is full, so the oldest visit makes room.
    }
  } while (others.shift());
}

// The first of these elements that is on the screen, and how far down it begins.
export function placeAmong(elements) {
  const first = elements.find((element) => element.getBoundingClientRect().bottom > 0) ?? elements.at(-1);
  return first && scrollY ? { id: first.id, top: first.getBoundingClientRect().top } : null;
}

export function returnTo(place) {
  const element = place && document.getElementById(place.id);
  if (element) scrollBy(0, element.getBoundingClientRect().top - place.top);
}

document.querySelector("form.signed-in")?.addEventListener("submit", () => {
  isSigningOut = true;
  sessionStorage.clear();
});
