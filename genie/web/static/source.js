// The files, as a diff or as plain source, with findings under their lines.

import { h, show } from "/static/shell/dom.js";
import { note } from "./parts.js";
import { plural, revealed, short, theirs } from "./text.js";

const CONTEXT = 3;
const MIN_FOLDED = 4;
const MAX_ROWS_OPEN = 1500;
const MARKERS = { added: "+", removed: "−", same: "" };

const lineId = (file, line) => `${file}-L${line}`;
const count = (file, change) => file.rows.filter((row) => row.change === change).length;
const isChanged = (file) => file.rows.some((row) => row.change !== "same");

export class Source {
  element = h("section", { id: "files", class: "wish-section", "aria-label": "Files" });
  #wish;
  #review = null;
  #asDiff;
  #opened = new Map();

  constructor(wish) {
    this.#wish = wish;
    this.#asDiff = wish.compared_with !== null;
    this.#draw();
  }

  annotate(review) {
    this.#review = review;
    this.#draw();
  }

  /** A link that brings a line into view, also one that is folded away. */
  link(file, line, label = `${file}:${line}`) {
    const id = lineId(file, line);
    const onclick = (event) => {
      event.preventDefault();
      this.#opened.set(file, true);
      this.#draw();
      if (!document.getElementById(id)) this.#show(false);
      document.getElementById(id)?.scrollIntoView({ block: "center" });
      document.getElementById(id)?.focus();
    };
    return h("a", { class: "wish-line-link", href: `#${id}`, onclick }, revealed(label));
  }

  #show(asDiff) {
    this.#asDiff = asDiff;
    this.#draw();
    this.element.querySelector("[aria-pressed=true]")?.focus();
  }

  #draw() {
    const { files, compared_with } = this.#wish;
    const tab = (label, asDiff) =>
      h(
        "button",
        { "aria-pressed": String(asDiff === this.#asDiff), onclick: () => this.#show(asDiff) },
        label,
      );
    const shown = files.filter((file) => this.#asDiff || file.rows.some((row) => row.new));
    show(
      this.element,
      h(
        "div",
        { class: "row" },
        h("h2", {}, this.#asDiff ? "Changes" : "Source"),
        this.#asDiff && note("from the approved version, ", h("code", {}, short(compared_with))),
        compared_with && h("div", { class: "wish-tabs" }, tab("Diff", true), tab("Source", false)),
      ),
      shown.map((file) => this.#file(file)),
      !shown.length && note("Its folder cannot be read."),
    );
  }

  #file(file) {
    const rows = this.#asDiff ? file.rows : file.rows.filter((row) => row.new);
    const matters = this.#asDiff ? isChanged(file) : file.name.endsWith(".py");
    const open = this.#opened.get(file.name) ?? (matters && rows.length <= MAX_ROWS_OPEN);
    const body = h("div", { class: "wish-code" }, open && this.#rows(file, rows));
    const ontoggle = () => {
      if (details.open !== open || this.#opened.has(file.name)) this.#opened.set(file.name, details.open);
      if (!body.firstChild) show(body, this.#rows(file, rows));
    };
    const size = !this.#asDiff
      ? plural(rows.length, "line")
      : isChanged(file)
        ? [h("ins", {}, `+${count(file, "added")}`), " ", h("del", {}, `−${count(file, "removed")}`)]
        : "unchanged";
    const summary = h("summary", {}, h("code", {}, revealed(file.name)), h("span", { class: "muted" }, size));
    const details = h("details", { class: "wish-file", open, ontoggle }, summary, body);
    return details;
  }

  #rows(file, rows) {
    const own = (this.#review?.findings ?? []).filter((item) => item.file === file.name);
    const findings = Map.groupBy(own, (item) => item.line);
    const missed = new Set(this.#review?.reach?.lines_missed[file.name] ?? []);
    const draw = (row) => [
      this.#row(file, row, missed.has(row.new)),
      findings
        .get(row.new)
        ?.map(({ kind, text }) =>
          h("div", { class: "wish-remark" }, h("strong", {}, kind), " ", theirs(text)),
        ),
    ];
    const matters = (row) => row.change !== "same" || findings.has(row.new);
    return this.#asDiff && isChanged(file) ? folded(rows, matters, draw) : rows.map(draw);
  }

  #row(file, row, missed) {
    const change = this.#asDiff ? row.change : "same";
    const pieces = row.pieces.map(([kind, text]) =>
      h("span", { class: kind && `t-${kind}` }, revealed(text)),
    );
    const number = (value) => h("span", { class: "wish-number" }, value);
    return h(
      "div",
      { id: row.new && lineId(file.name, row.new), class: `wish-line ${change}`, tabindex: -1 },
      this.#asDiff && number(row.old),
      number(row.new),
      h("span", { class: "wish-marker" }, MARKERS[change]),
      h("code", {}, pieces),
      missed && h("span", { class: "wish-missed" }, "not tested"),
    );
  }
}

/** Runs of rows that are far from any that matters become one button each. */
function folded(rows, matters, draw) {
  const runs = [];
  rows.forEach((row, at) => {
    const near = rows.slice(Math.max(at - CONTEXT, 0), at + CONTEXT + 1).some(matters);
    if (runs.at(-1)?.near !== near) runs.push({ near, rows: [] });
    runs.at(-1).rows.push(row);
  });
  return runs.map((run) => {
    if (run.near || run.rows.length < MIN_FOLDED) return run.rows.map(draw);
    const onclick = () => {
      const lines = h("div", {}, run.rows.map(draw));
      button.replaceWith(lines);
      lines.firstChild.focus();
    };
    const button = h(
      "button",
      { class: "wish-fold", onclick },
      `Show ${plural(run.rows.length, "unchanged line")}`,
    );
    return button;
  });
}
