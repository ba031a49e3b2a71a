// The list of steps. Only the rows in sight exist, so its cost does not grow with the session.

import { h, show } from "/static/shell/dom.js";
import { duration, percent, short } from "./format.js";

const ROW_HEIGHT = 46;
const SPARE_ROWS = 8;
const MOVES = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

/** Spans placed on a track that is `whole` seconds long. */
export const track = (step, spans, whole) =>
  h(
    "span",
    { class: "trajectory-track" },
    spans.map(({ kind, start, end }) =>
      h("i", {
        class: kind,
        style: {
          left: percent(start - step.start, whole),
          width: percent((end ?? step.until) - start, whole),
        },
      }),
    ),
  );

export class StepList {
  #steps = [];
  #selected = 0;
  #longest = 0;
  #select;
  #rows = h("div");
  element = h(
    "div",
    { class: "trajectory-steps", role: "listbox", "aria-label": "Steps", tabindex: 0 },
    this.#rows,
  );

  constructor(select, signal) {
    this.#select = select;
    this.element.addEventListener("scroll", () => this.#paint());
    this.element.addEventListener("keydown", (event) => {
      if (!(event.key in MOVES)) return;
      event.preventDefault();
      select(this.#selected + MOVES[event.key]);
    });
    window.addEventListener("resize", () => this.#paint(), { signal });
  }

  draw(steps) {
    this.#steps = steps;
    this.#longest = steps.reduce((most, step) => Math.max(most, step.seconds), 0);
    this.#rows.style.height = `${steps.length * ROW_HEIGHT}px`;
    this.#paint();
  }

  mark(index) {
    const list = this.element;
    const top = index * ROW_HEIGHT;
    this.#selected = index;
    list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_HEIGHT - list.clientHeight));
    this.#paint();
  }

  #paint() {
    const list = this.element;
    const first = Math.max(0, Math.floor(list.scrollTop / ROW_HEIGHT) - SPARE_ROWS);
    const last = Math.ceil((list.scrollTop + list.clientHeight) / ROW_HEIGHT) + SPARE_ROWS;
    const inSight = Array.from({ length: last - first }, (_, offset) => first + offset);
    const indexes = [...new Set([...inSight, this.#selected])].filter((index) => this.#steps[index]);
    show(
      this.#rows,
      indexes.map((index) => this.#row(index)),
    );
    list.setAttribute("aria-activedescendant", `step-${this.#selected}`);
  }

  #row(index) {
    const step = this.#steps[index];
    return h(
      "div",
      {
        id: `step-${index}`,
        role: "option",
        class: step.turn !== this.#steps[index - 1]?.turn && "opens-turn",
        "aria-selected": `${index === this.#selected}`,
        "aria-posinset": index + 1,
        "aria-setsize": this.#steps.length,
        style: { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` },
        onpointerup: () => this.#select(index),
      },
      h("span", { class: "muted" }, step.step),
      h(
        "span",
        { class: "trajectory-label" },
        step.reset && h("span", { class: "badge warn" }, "reset"),
        step.spans.some((span) => span.failed) && h("span", { class: "badge bad" }, "error"),
        step.label || (step.end ? "No reply" : "Unfinished…"),
      ),
      h("span", { class: "muted" }, duration(step.seconds)),
      h("span"),
      track(step, step.spans, this.#longest),
      h("span", { class: "muted" }, step.spent.input_tokens > 0 && `${short(step.spent.input_tokens)} in`),
    );
  }
}
