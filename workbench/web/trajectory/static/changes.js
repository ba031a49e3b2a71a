import { h } from "/static/shell/dom.js";
import { plural } from "./format.js";

const REASONS = {
  compaction: "the conversation was compacted",
  model: "the model changed",
  wish: "a wish in the prompt went or changed",
};

function summary({ first, kept, replaced, appended, system, tools }) {
  if (first) return `The first request: the system prompt, the tool list and ${plural(appended, "message")}.`;
  if (!replaced && !system && !tools)
    return `The prompt and ${plural(kept, "earlier message")} are unchanged. ${appended} appended:`;
  return [
    system && "The system prompt changed.",
    tools && "The tool list changed.",
    `${plural(kept, "message")} unchanged, ${replaced} gone or rewritten, and ${appended} after them:`,
  ]
    .filter(Boolean)
    .join(" ");
}

const reset = ({ reason, detail }) =>
  h("p", { class: "notice warn" }, `Reset, because ${REASONS[reason] ?? reason}${detail && `: ${detail}`}.`);

const setting = ([name, [before, now]]) =>
  h("p", { class: "notice" }, h("code", {}, `${name}: ${before ?? "default"} → ${now ?? "default"}`));

const message = ({ role, text, reasoning, calls, images, is_error }) =>
  h(
    "div",
    { class: "trajectory-message" },
    h("span", { class: `badge ${is_error ? "bad" : role === "user" ? "accent" : ""}` }, role),
    reasoning !== "" && h("details", {}, h("summary", {}, "Reasoning"), h("pre", {}, reasoning)),
    text !== "" && h("pre", {}, text),
    calls.map(([name, args]) => h("pre", {}, h("span", { class: "t-name" }, name), ` ${args}`)),
    images > 0 && h("p", { class: "muted" }, plural(images, "image")),
  );

export function changesPane({ changes }) {
  const unshown = changes.appended - changes.messages.length;
  return [
    changes.resets.map(reset),
    Object.entries(changes.config).map(setting),
    h("p", { class: "muted" }, summary(changes)),
    unshown > 0 && h("p", { class: "muted" }, `The first ${plural(unshown, "message")} are under Wire.`),
    changes.messages.map(message),
  ];
}
