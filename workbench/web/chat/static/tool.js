// A tool call: one line that unfolds, and under it an edit's diff or a command's live output.

import { get } from "/static/shell/api.js";
import { h, pieces, show } from "/static/shell/dom.js";
import { fold } from "./fold.js";
import { source } from "./markdown.js";

const SIGNS = { "+": "ins", "-": "del", " ": "span" };

function diff({ lines, cut }) {
  const line = ([sign, parts]) => h(SIGNS[sign], { "data-sign": sign }, pieces(parts));
  const rest = cut && h("span", { class: "muted" }, "The edit goes on. Unfold the row to see all of it.");
  return h("pre", { class: "chat-diff", tabindex: 0 }, lines.map(line), rest);
}

function tally({ lines }) {
  const count = (wanted) => lines.filter(([sign]) => sign === wanted).length;
  return [
    h("span", { class: "t-added" }, `+${count("+")}`),
    h("span", { class: "t-removed" }, `−${count("-")}`),
  ];
}

function label(item) {
  const state = item.failed ? "failed" : item.done ? "done" : "unfinished";
  return [
    h("span", { class: `chat-dot ${state}`, role: "img", "aria-label": state }),
    h("b", {}, item.name),
    h("code", { class: "chat-gist" }, item.gist),
    item.diff && !item.diff.cut && tally(item.diff),
    item.caller && h("span", { class: "badge" }, item.caller === "user" ? "by you" : item.caller),
  ];
}

function details({ arguments: given, result }) {
  const part = (name, lines) => [h("dt", {}, name), h("dd", {}, source(lines))];
  return h(
    "dl",
    {},
    given.map(([name, lines]) => part(name, lines)),
    result !== null && part("result", [[["", result]]]),
  );
}

export function toolRow(element, session) {
  let item;
  const row = fold(null, async () =>
    details(await get(`${session.api}/items/${item.index}`, session.signal)),
  );
  const outcome = h("div", { class: "chat-outcome" });
  const output = h("pre", { class: "chat-source chat-output", tabindex: 0, hidden: true });
  show(element, row, outcome, output);

  function update(next) {
    item = next;
    show(row.firstChild, label(item));
    show(outcome, item.diff && diff(item.diff), item.problem && h("p", { class: "bad" }, item.problem));
    output.hidden ||= item.done;
    row.refresh();
  }

  function setOutputs(outputs) {
    if (item.done || !Object.hasOwn(outputs, item.id)) return;
    output.hidden = false;
    output.textContent = outputs[item.id];
    output.scrollTop = output.scrollHeight;
  }
  return { update, setOutputs };
}
