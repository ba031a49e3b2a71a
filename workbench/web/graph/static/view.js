import { get } from "/static/shell/api.js";
import { watch } from "/static/shell/changes.js";
import { h, show } from "/static/shell/dom.js";
import { details } from "./details.js";
import { Drawing, mark } from "./drawing.js";
import { link, STATES } from "./model.js";

const HINT = "Select a plugin to see its config and effects, and to light up its edges.";

const matches = (plugin, query) =>
  [plugin.name, STATES[plugin.state].word, ...plugin.provides, ...plugin.effects].some((text) =>
    text.toLowerCase().includes(query),
  );

const legend = (plugins) =>
  Object.entries(STATES).map(([state, { word }]) => {
    const count = plugins.filter((plugin) => plugin.state === state).length;
    return count > 0 && h("span", {}, mark(state), ` ${count} ${word}`);
  });

const key = () =>
  h(
    "ul",
    { class: "graph-key" },
    h("li", {}, h("code", {}, ".name"), " a service that it provides"),
    h("li", {}, h("i", { class: "provider" }), " what it injects"),
    h("li", {}, h("i", { class: "consumer" }), " what injects it"),
  );

export async function open(element, segments, signal) {
  let layers = [];
  let plugins = new Map();
  let selected = segments[1];
  const drawing = new Drawing(select, signal);
  const counts = h("p", { class: "row muted graph-counts" }, "Loading…");
  const panel = h("aside", { class: "graph-details", "aria-label": "Details", tabindex: 0 });
  const filter = h("input", {
    type: "search",
    placeholder: "Plugin, service or tool",
    "aria-label": "Filter plugins",
    oninput: draw,
  });

  function select(id) {
    const inPanel = panel.contains(document.activeElement);
    if (inPanel && id === null) drawing.focus(selected);
    else if (inPanel) panel.focus();
    selected = id;
    history.replaceState(null, "", id ? `/graph/${encodeURIComponent(id)}` : "/graph");
    showSelected();
    panel.scrollTop = 0;
    element.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  }

  function showSelected() {
    const plugin = plugins.get(selected);
    panel.classList.toggle("open", !!plugin);
    show(panel, plugin ? details(plugin, plugins, select) : [h("p", { class: "muted" }, HINT), key()]);
    drawing.light(plugin);
  }

  function draw() {
    const all = [...plugins.values()];
    const query = filter.value.trim().toLowerCase();
    show(counts, legend(all));
    drawing.draw(
      layers,
      all.filter((plugin) => matches(plugin, query)),
    );
    showSelected();
  }

  async function refresh() {
    const graph = await get("/graph", signal);
    [layers, plugins] = [graph.layers, link(graph.plugins)];
    draw();
  }

  const header = h("header", {}, h("div", {}, h("h1", {}, "Graph"), counts), filter);
  show(element, h("div", { class: "graph-main" }, header, drawing.element), panel);
  element.addEventListener("keydown", (event) => event.key === "Escape" && select(null));
  await watch("graph", refresh, signal);
}
