import { h } from "/static/shell/dom.js";

const STATES = { pending: "accent", modified: "warn", active: "good", quarantined: "bad", revoked: "" };
const SIGNS = { good: "✓", warn: "!", bad: "✕", "": "–" };
const FIRST_SHOWN = 10;

export const stateBadge = (state) => h("span", { class: `badge wish-state ${STATES[state]}` }, state);

export const sign = (tone) => h("span", { class: `wish-sign ${tone}`, "aria-hidden": "true" }, SIGNS[tone]);

export const permissionBadge = (name, isNew) =>
  h(
    "span",
    { class: `badge wish-permission ${name === "host" ? "bad" : isNew ? "warn" : ""}` },
    isNew && "new: ",
    name,
  );

export const section = (id, title, ...children) =>
  h("section", { id, class: "wish-section", "aria-label": title }, h("h2", {}, title), children);

export const note = (...children) => h("p", { class: "wish-note" }, children);

/** A list that starts short, so that a flood of items cannot push the rest of the review away. */
export function some(items, draw) {
  const item = (value) => h("li", {}, draw(value));
  const rest = items.slice(FIRST_SHOWN);
  const expand = () => more.replaceWith(...rest.map(item));
  const more = h("li", {}, h("button", { class: "quiet", onclick: expand }, `Show ${rest.length} more`));
  return h("ul", { class: "wish-items" }, items.slice(0, FIRST_SHOWN).map(item), rest.length > 0 && more);
}

/** Resolves to whether the person went on. `body` may hold fields, which are checked first. */
export function confirm(title, body, action, tone = "primary") {
  const { promise, resolve } = Promise.withResolvers();
  const submit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const close = () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  };
  const buttons = [
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    h("button", { class: tone }, action),
  ];
  const form = h("form", { onsubmit: submit }, h("h2", {}, title), body, h("div", { class: "row" }, buttons));
  const dialog = h("dialog", { class: "wish-dialog", "aria-label": title, onclose: close }, form);
  document.getElementById("main").append(dialog);
  dialog.showModal();
  return promise;
}
