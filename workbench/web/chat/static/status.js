// The status line. A figure that no provider reported is left out, and never shown as zero.

import { h } from "/static/shell/dom.js";

const tokens = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

export function statusLine({ totals, unpriced, context }) {
  const { input_tokens: input, cached_tokens: cached, output_tokens: output, cost } = totals;
  const dollars = cost !== undefined && `${unpriced ? "at least " : ""}$${cost.toFixed(cost < 1 ? 4 : 2)}`;
  const parts = [
    input !== undefined && `${tokens(input)} in`,
    output !== undefined && `${tokens(output)} out`,
    cached !== undefined && input > 0 && `${Math.round((100 * cached) / input)}% cached`,
    context !== null && `${tokens(context)} in context`,
    dollars || (unpriced && "cost unknown"),
  ];
  return parts.filter(Boolean).map((text) => h("span", {}, text));
}
