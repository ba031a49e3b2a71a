// Fills the chat's #session-panels with the panels that plugins show in that session.

import { get } from "/static/shell/api.js";
import { watch } from "/static/shell/changes.js";
import { Panel } from "./panel.js";

let shown = new AbortController();

function follow(place, signal) {
  const path = `/sessions/${encodeURIComponent(place.dataset.session)}/panels`;
  const panels = new Map();

  async function refresh() {
    const listed = new Map((await get(path, signal)).map((item) => [`${item.owner} ${item.title}`, item]));
    for (const [key, panel] of panels) {
      if (listed.has(key)) continue;
      panel.remove();
      panels.delete(key);
    }
    for (const [key, item] of listed) {
      // Each stays where it is: moving a frame would reload it, and lose what was typed there.
      if (!panels.has(key)) panels.set(key, new Panel(place, path, item, signal));
      panels.get(key).update(item);
    }
  }

  const theme = new MutationObserver(() => {
    for (const panel of panels.values()) panel.followTheme();
  });
  theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  signal.addEventListener("abort", () => theme.disconnect());
  return watch("panels", refresh, signal);
}

export function attach() {
  window.addEventListener("navigated", () => shown.abort());
  window.addEventListener("session-shown", () => {
    shown.abort();
    shown = new AbortController();
    const place = document.getElementById("session-panels");
    place?.replaceChildren();
    if (place?.dataset.session) follow(place, shown.signal);
  });
}
