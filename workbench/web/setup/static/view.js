import { get, post } from "/static/shell/api.js";
import { h, show } from "/static/shell/dom.js";
import { reporting } from "/static/shell/notices.js";
import { navigate } from "/static/shell/router.js";
import { modelForm } from "./form.js";

function tour() {
  const start = reporting(async () => {
    button.disabled = true;
    const { id } = await post("/tour").finally(() => {
      button.disabled = false;
    });
    await navigate(`/s/${id}`);
  });
  const button = h("button", { onclick: start }, "Take the tour");
  const about =
    "A scripted model writes a plugin, tests it and asks you to review it. " +
    "It needs no key and no network, and writes nothing to your workspace.";
  return h(
    "section",
    { class: "card setup-tour" },
    h("div", {}, h("h2", {}, "No model at hand?"), h("p", { class: "muted" }, about)),
    button,
  );
}

export async function open(element, _segments, signal) {
  const models = await get("/models", signal);
  const heading = models.current
    ? [h("h1", {}, "Model"), h("p", {}, "New sessions use ", h("code", {}, models.current), ".")]
    : [
        h("h1", {}, "Welcome to Cordis Workbench"),
        h("p", {}, "An agent that writes its own plugins, and keeps those that you approve."),
      ];
  show(
    element,
    h("div", { class: "page setup" }, h("header", {}, heading), modelForm(models, signal), tour()),
  );
}
