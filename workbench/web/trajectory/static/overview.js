// The whole session on one time axis, with the waits between steps left out. A lane is one path.

import { h, show, svg } from "/static/shell/dom.js";

const WIDTH = 1000;
const LANES = { model: 4, tool: 22 };

/** Seconds in which at least one span of this kind ran, so that parallel calls count once. */
export function busy(steps, kind) {
  let total = 0;
  let reached = 0;
  for (const step of steps)
    for (const span of step.spans) {
      if (span.kind !== kind) continue;
      const end = span.end ?? step.until;
      total += Math.max(0, end - Math.max(span.start, reached));
      reached = Math.max(reached, end);
    }
  return total;
}

export class Overview {
  #marker = svg("rect", { class: "marker", height: 40 });
  #drawing = svg("svg", {
    viewBox: `0 0 ${WIDTH} 40`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Model time and tool time, over the whole session",
  });
  #edges = [0];
  element = h(
    "div",
    { class: "trajectory-overview" },
    h("div", { "aria-hidden": "true" }, h("div", {}, "model"), h("div", {}, "tools")),
    this.#drawing,
  );

  constructor(select) {
    this.#drawing.addEventListener("click", (event) => {
      const { x, width } = this.#drawing.getBoundingClientRect();
      const at = ((event.clientX - x) / width) * WIDTH;
      select(this.#edges.findLastIndex((edge) => edge <= at));
    });
  }

  draw(steps) {
    const scale = WIDTH / (steps.reduce((sum, step) => sum + step.seconds, 0) || 1);
    const paths = { model: [], tool: [] };
    this.#edges = [0];
    for (const step of steps) {
      const left = this.#edges.at(-1);
      for (const { kind, start, end } of step.spans) {
        const width = (((end ?? step.until) - start) * scale).toFixed(3);
        paths[kind].push(
          `M${(left + (start - step.start) * scale).toFixed(3)},${LANES[kind]}v14h${width}v-14z`,
        );
      }
      this.#edges.push(left + step.seconds * scale);
    }
    const lanes = Object.entries(paths).map(([kind, parts]) =>
      svg("path", { class: kind, d: parts.join("") }),
    );
    show(this.#drawing, lanes, this.#marker);
  }

  mark(index) {
    this.#marker.setAttribute("x", this.#edges[index]);
    this.#marker.setAttribute("width", Math.max(this.#edges[index + 1] - this.#edges[index], 1));
  }
}
