const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (number) => number.toLocaleString("en");
export const short = (number) => compact.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (part, whole) => `${(100 * part) / (whole || 1)}%`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function cost({ calls, cost, unpriced }) {
  if (unpriced === calls) return calls ? "unknown" : "–";
  return `${unpriced ? "≥ " : ""}$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}
