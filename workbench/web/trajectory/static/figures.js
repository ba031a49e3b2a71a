import { h } from "/static/shell/dom.js";
import { cacheHits, cost, count } from "./format.js";

/** A line of labelled figures: `more`, then tokens, cache hits and cost. */
export const figures = (spent, more = []) =>
  h(
    "dl",
    { class: "trajectory-figures" },
    [
      ...more,
      ["Tokens in", count(spent.input_tokens)],
      ["Tokens out", count(spent.output_tokens)],
      ["Cache hits", cacheHits(spent)],
      ["Cost", cost(spent)],
    ].map(([name, value, kind]) => h("div", {}, h("dt", { class: kind }, name), h("dd", {}, value))),
  );
