import { h } from "./dom.js";

const SHOWN_MS = 6000;

/** Show a message above the page. Returns its element. */
export function notice(text, tone = "", { stays = false } = {}) {
  const element = h("div", { class: `notice ${tone}` }, text);
  document.getElementById("notices").append(element);
  if (!stays) setTimeout(() => element.remove(), SHOWN_MS);
  return element;
}

/** Wrap an async handler, so that its failure is shown and not lost. */
export const reporting =
  (action) =>
  async (...args) => {
    try {
      return await action(...args);
    } catch (error) {
      if (error.name !== "AbortError") notice(error.message, "bad");
    }
  };
