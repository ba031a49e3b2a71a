import { get } from "/static/shell/api.js";
import { watch } from "/static/shell/changes.js";
import { h, show } from "/static/shell/dom.js";
import { reporting } from "/static/shell/notices.js";
import { SessionList } from "./list.js";

const PAGE = 50;
const TYPING_MS = 150;
// Many sessions that run at once change all the time, and each listing visits every stored one.
const REST_MS = 400;

export function attach(element) {
  let limit = PAGE;
  let shown = null;
  let asked = 0;
  let typing;
  const list = new SessionList();
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search sessions" });

  function ending({ sessions, total, query }) {
    if (!total) return h("p", { class: "muted" }, query ? "Nothing matches." : "No sessions here yet.");
    const words = `Show more (${(total - sessions.length).toLocaleString("en")})`;
    const onclick = () => reporting(refresh)(limit * 2);
    return (
      total > sessions.length &&
      h("button", { type: "button", class: "quiet", "data-key": "more", onclick }, words)
    );
  }

  const draw = () => shown && list.draw(shown.sessions, shown.query, ending(shown));

  async function refresh(wanted = limit) {
    const [query, number] = [search.value.trim(), ++asked];
    limit = wanted;
    // The first search builds the index, which can take a while.
    if (query && query !== shown?.query) list.draw([], query, h("p", { class: "muted" }, "Searching…"));
    const page = await get(`/sessions?${new URLSearchParams({ query, limit })}`);
    if (number !== asked) return;
    shown = { ...page, query };
    draw();
  }

  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(reporting(refresh), TYPING_MS, PAGE);
  });
  window.addEventListener("navigated", draw);
  // Sessions that a terminal makes are not announced.
  window.addEventListener("focus", () => refresh().catch(() => {}));
  show(list.element, h("p", { class: "muted" }, "Loading…"));
  const create = h(
    "a",
    { class: "button", href: "/" },
    h("span", { "aria-hidden": "true" }, "+"),
    "New session",
  );
  element.append(h("div", { class: "sessions" }, create, search, list.element));
  watch("sessions", async () => {
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
  });
}
