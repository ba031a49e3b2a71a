import { h, show } from "./dom.js";

let views = [];
let current = new AbortController();

export function navigate(path, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", path);
  return route();
}

/** A view's `open(element, segments, signal)` gets the path's segments. `signal` aborts when it is left. */
async function route() {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const segments = location.pathname.slice(1).split("/");
  const view = views.find((item) => item.paths.includes(segments[0]));
  const element = h("div", { class: `view view-${view?.name}` });
  show(document.getElementById("main"), element);
  document.title = view?.title ? `${view.title} · Cordis Workbench` : "Cordis Workbench";
  for (const item of views) {
    if (item === view) item.link?.setAttribute("aria-current", "page");
    else item.link?.removeAttribute("aria-current");
  }
  window.dispatchEvent(new Event("navigated"));
  try {
    if (!view) throw new Error("There is no such page.");
    await view.module.open(element, segments.map(decodeURIComponent), signal);
  } catch (error) {
    if (!signal.aborted)
      show(
        element,
        h("div", { class: "empty" }, h("h1", {}, "This cannot be shown"), h("p", {}, error.message)),
      );
  }
}

function followLink(event) {
  const link = event.target.closest("a[href^='/']");
  if (!link || link.target || link.download || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(link.getAttribute("href"));
}

export function startRouter(loaded) {
  views = loaded;
  let path = location.pathname;
  window.addEventListener("navigated", () => {
    path = location.pathname;
  });
  // A jump to an anchor also fires this, and must not draw the view again.
  window.addEventListener("popstate", () => location.pathname !== path && route());
  document.addEventListener("click", followLink);
  return route();
}
