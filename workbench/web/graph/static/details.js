import { h } from "/static/shell/dom.js";
import { mark } from "./drawing.js";
import { STATES } from "./model.js";

const part = (title, ...body) => h("section", {}, h("h3", {}, title), body);
const fact = (name, value) => value && [h("dt", {}, name), h("dd", {}, value)];

const list = (items, none) =>
  items.length
    ? h(
        "ul",
        {},
        items.map((item) => h("li", {}, item)),
      )
    : h("p", { class: "muted" }, none);

const setting = ({ key, value, place }) => [
  h("pre", {}, `${key}: ${value}`),
  h("small", { class: "muted" }, `set in ${place}`),
];

function counted(labels) {
  const groups = Map.groupBy(labels, (label) => label);
  return [...groups].map(([label, all]) => (all.length > 1 ? `${label} × ${all.length}` : label));
}

export function details(plugin, plugins, select) {
  const jump = (other) =>
    other &&
    h(
      "button",
      { type: "button", class: "graph-jump", onclick: () => select(other.id) },
      mark(other.state),
      other.name,
    );
  const injection = ({ service, provider, live }) => [
    h("code", {}, service),
    plugins.has(provider) && [h("span", { class: "muted" }, " from "), jump(plugins.get(provider))],
    !live && [" ", h("span", { class: "badge warn" }, "not available")],
  ];
  const { word, tone } = STATES[plugin.state];
  return [
    h(
      "header",
      {},
      h("h2", {}, plugin.name),
      h("span", { class: `badge ${tone}` }, word),
      h(
        "button",
        { type: "button", class: "quiet", "aria-label": "Close", onclick: () => select(null) },
        "✕",
      ),
    ),
    plugin.error && h("pre", { class: "notice bad" }, plugin.error),
    h(
      "dl",
      {},
      fact("Source", plugin.source && h("code", {}, plugin.source)),
      fact("Layer", plugin.locked ? `${plugin.layer} (locked)` : plugin.layer),
      fact("Changed by", plugin.changed_by.join(", ") || null),
      fact("Inside", jump(plugins.get(plugin.parent))),
      fact("Session", plugin.session && h("a", { href: `/s/${plugin.session}` }, plugin.session)),
      fact("Access", plugin.state === "off" ? null : plugin.permissions.join(", ") || "none"),
    ),
    part("Config", list(plugin.config.map(setting), "Its defaults.")),
    part("Injects", list(plugin.injects.map(injection), "Nothing.")),
    part(
      "Provides",
      list(
        plugin.provides.map((name) => h("code", {}, name)),
        "No service.",
      ),
    ),
    plugin.usedBy.length > 0 && part("Used by", h("div", { class: "row" }, plugin.usedBy.map(jump))),
    part("Effects", list(counted(plugin.effects), "None.")),
  ];
}
