// Plugins are buttons that the browser lays out, so they wrap to any width. Edges are drawn behind them.

import { h, show, svg } from "/static/shell/dom.js";
import { boxes, nearest, STATES, tiers } from "./model.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const mark = (state) =>
  h("span", { class: `graph-mark ${state}`, "aria-hidden": "true" }, STATES[state].mark);

export class Drawing {
  #edges = svg("svg", { class: "graph-edges", "aria-hidden": "true" });
  #layers = h("div", { class: "graph-layers", onkeydown: (event) => this.#move(event) });
  #buttons = new Map();
  #selected = null;
  #select;
  element = h("div", { class: "graph-drawing" }, this.#edges, this.#layers);

  constructor(select, signal) {
    this.#select = select;
    const observer = new ResizeObserver(() => this.#drawEdges());
    observer.observe(this.#layers);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  draw(layers, plugins) {
    const focused = [...this.#buttons].find(([, button]) => button === document.activeElement)?.[0];
    this.#buttons = new Map(plugins.map((plugin) => [plugin, this.#button(plugin)]));
    const filled = boxes(layers, plugins).filter(([, members]) => members.length);
    show(
      this.#layers,
      filled.map(([title, members]) => this.#box(title, members)),
      !plugins.length && h("p", { class: "empty" }, "No plugin matches."),
    );
    if (focused) this.focus(focused.id, { preventScroll: true });
  }

  focus(id, options) {
    for (const [plugin, button] of this.#buttons) if (plugin.id === id) button.focus(options);
  }

  light(selected) {
    this.#selected = selected;
    this.element.classList.toggle("lit", this.#buttons.has(selected));
    // One tab stop for the whole drawing; the arrow keys move inside it.
    const stop = this.#buttons.get(selected) ?? this.#layers.querySelector("button");
    for (const [plugin, button] of this.#buttons) {
      button.tabIndex = button === stop ? 0 : -1;
      button.setAttribute("aria-pressed", plugin === selected);
      button.classList.toggle("provider", !!selected?.uses.includes(plugin));
      button.classList.toggle("consumer", !!selected?.usedBy.includes(plugin));
    }
    this.#drawEdges();
  }

  #box(title, members) {
    const row = (tier) => tier.map((plugin) => this.#buttons.get(plugin));
    return h(
      "section",
      { class: "graph-layer", "aria-label": title },
      h("h2", {}, title, h("span", { class: "muted" }, ` ${members.length}`)),
      tiers(members).map((tier) => h("div", { class: "graph-tier" }, row(tier))),
    );
  }

  #button(plugin) {
    const { id, name, state, provides } = plugin;
    return h(
      "button",
      {
        type: "button",
        class: `graph-node ${state}`,
        onclick: () => this.#select(plugin === this.#selected ? null : id),
      },
      mark(state),
      h("span", { class: "graph-name" }, name),
      h("span", { class: "unseen" }, `(${STATES[state].word})`),
      provides.map((service) => h("code", {}, `.${service}`)),
    );
  }

  #drawEdges() {
    const frame = this.element.getBoundingClientRect();
    const places = new Map([...this.#buttons].map(([plugin, button]) => [plugin, centre(button, frame)]));
    const edge = (from, to, kind) =>
      places.has(from) &&
      places.has(to) &&
      svg("path", { class: kind, d: curve(places.get(from), places.get(to)) });
    const selected = this.#selected;
    // At rest, only the edges between services cross from one layer to another.
    const resting = (plugin) =>
      nearest(plugin)
        .filter((provider) => plugin.provides.length || provider.layer === plugin.layer)
        .map((provider) => edge(plugin, provider, plugin.provides.length ? "resting" : "resting faint"));
    show(
      this.#edges,
      places.has(selected)
        ? [
            selected.usedBy.map((consumer) => edge(consumer, selected, "consumer")),
            selected.uses.map((provider) => edge(selected, provider, "provider")),
          ]
        : [...places.keys()].map(resting),
    );
  }

  #move(event) {
    const [right, down] = ARROWS[event.key] ?? [];
    if (right === undefined || event.altKey) return;
    event.preventDefault();
    const all = [...this.#layers.querySelectorAll("button")];
    if (right) return all[all.indexOf(event.target) + right]?.focus();
    const from = centre(event.target);
    const ahead = all
      .map((button) => ({ button, ...centre(button) }))
      .filter(({ y }) => (y - from.y) * down > from.half);
    const distance = ({ x, y }) => Math.abs(y - from.y) * 100 + Math.abs(x - from.x);
    ahead.sort((a, b) => distance(a) - distance(b))[0]?.button.focus();
  }
}

function centre(element, frame = { x: 0, y: 0 }) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x - frame.x + width / 2, y: y - frame.y + height / 2, half: height / 2 };
}

function curve(from, to) {
  const down = Math.sign(to.y - from.y);
  const start = from.y + (down || 1) * from.half;
  const end = to.y - (down || -1) * to.half;
  const middle = down ? (start + end) / 2 : start + from.half;
  return `M${from.x},${start} C${from.x},${middle} ${to.x},${middle} ${to.x},${end}`;
}
