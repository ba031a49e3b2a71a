// Text that a plugin controls. It is always set in the code font, in a frame of its own, with whatever
// would draw nothing spelt out. So it can neither hide nor pass for the page's own words.

import { h } from "/static/shell/dom.js";

const HIDDEN = /((?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;
const MAX_INLINE = 300;
const MAX_QUOTED = 6000;

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const short = (hash) => hash.slice(0, 12);
export const date = (seconds) =>
  new Date(seconds * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });

function mark(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return h("span", { class: "wish-hidden", title: "A character that cannot be seen" }, `U+${code}`);
}

export const revealed = (text) => text.split(HIDDEN).map((part, at) => (at % 2 ? mark(part) : part));

const cut = (text, limit) =>
  text.length > limit && h("span", { class: "muted" }, ` [${plural(text.length - limit, "more character")}]`);

/** For a place inside a line of ours. */
export const theirs = (text, limit = MAX_INLINE) => [
  h("code", { class: "wish-theirs" }, revealed(text.slice(0, limit))),
  cut(text, limit),
];

/** A block, under a label that says whose words they are. */
export const quote = (label, text, limit = MAX_QUOTED) =>
  h(
    "figure",
    { class: "wish-quote" },
    h("figcaption", {}, label),
    h("pre", { tabindex: 0 }, revealed(text.slice(0, limit).trimEnd())),
    cut(text, limit),
  );
