// The Chat view: the home page, which begins a session, and /s/ID.

import { get, post } from "/static/shell/api.js";
import { h, show } from "/static/shell/dom.js";
import { navigate } from "/static/shell/router.js";
import { composer } from "./composer.js";
import { pickers } from "./pickers.js";
import { openSession } from "./session.js";

const IDEAS = [
  "Give me a tour of this workspace",
  "Make yourself a tool that counts words",
  "Add a guard that refuses force pushes",
];

function openHome(element, offer, signal) {
  const chosen = {};
  const settings = pickers(offer, async (change) => Object.assign(chosen, change));
  const box = composer({
    controls: settings.element,
    async send(message) {
      const { id } = await post("/sessions", { ...chosen, ...message });
      if (!signal.aborted) navigate(`/s/${id}`);
    },
  });
  const ideas = IDEAS.map((text) =>
    h("button", { type: "button", onclick: () => box.add([{ text }]) }, text),
  );
  show(
    element,
    h(
      "div",
      { class: "chat-home" },
      h("h1", {}, "What shall we work on?"),
      h("p", { class: "muted" }, h("code", {}, offer.workspace)),
      box.element,
      h("div", { class: "chat-ideas" }, ideas),
    ),
  );
  box.focus();
}

export async function open(element, [, id], signal) {
  show(element, h("p", { class: "empty" }, "Loading…"));
  const [chat, models] = await Promise.all([get("/chat", signal), get("/models", signal)]);
  const offer = { ...chat, model: models.current, models: models.models };
  if (id) await openSession(element, id, offer, signal);
  else if (offer.model) openHome(element, offer, signal);
  else await navigate("/setup", { replace: true });
}
