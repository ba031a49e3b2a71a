import { h } from "/static/shell/dom.js";
import { cost, count } from "./format.js";

/** A line of labelled figures: `more`, then tokens, cache hits and cost. */
export function figures(spent, more = []) {
  const reported = (text) => (spent.input_tokens ? text : "–");
  const all = [
    ...more,
    ["Tokens in", reported(count(spent.input_tokens))],
    ["Tokens out", reported(count(spent.output_tokens))],
    ["Cache hits", reported(`${Math.round((100 * spent.cached_tokens) / spent.input_tokens)}%`)],
    ["Cost", cost(spent)],
  ];
  const figure = ([name, value, kind]) => h("div", {}, h("dt", { class: kind }, name), h("dd", {}, value));
  return h("dl", { class: "trajectory-figures" }, all.map(figure));
}
