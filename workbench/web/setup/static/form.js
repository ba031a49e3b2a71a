// Nothing leaves the page until a button is pressed, and the key is never put anywhere but its field.

import { request } from "/static/shell/api.js";
import { h, show } from "/static/shell/dom.js";
import { notice } from "/static/shell/notices.js";
import { navigate } from "/static/shell/router.js";

function field(name, label, hint, attributes) {
  const id = `setup-${name}`;
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  return h(
    "div",
    { class: "setup-field" },
    h("label", { for: id }, label),
    h("input", { id, name, "aria-describedby": `${id}-hint`, ...plain, ...attributes }),
    h("small", { id: `${id}-hint`, class: "muted" }, hint),
  );
}

function keyField({ key_required, key_from }) {
  if (key_from && key_from !== "login")
    return h("p", { class: "muted" }, "Its key comes from ", h("code", {}, key_from), ".");
  const hint = key_from
    ? "A key is stored already. Leave this empty to keep it."
    : "It is stored in the workbench’s home, which the sandbox hides from the agent.";
  const label = key_required ? "API key" : "API key (optional)";
  return field("key", label, hint, { type: "password", required: key_required && !key_from });
}

function urlField({ url, takes_url }) {
  if (!takes_url) return h("p", { class: "muted" }, "Requests go to ", h("code", {}, url), ".");
  const attributes = { type: "url", required: true, value: url, placeholder: "http://localhost:8080/v1" };
  return field("url", "Server URL", "The part before /chat/completions or /responses.", attributes);
}

function fieldsOf(provider, current) {
  const prefix = `${provider.name}/`;
  const value = current?.startsWith(prefix) ? current.slice(prefix.length) : provider.default_model;
  const model = field("model", "Model", "Its name, as the provider spells it.", { required: true, value });
  return [urlField(provider), keyField(provider), model];
}

function picker(providers, chosen) {
  const group = (label, members) =>
    h(
      "optgroup",
      { label },
      members.map(({ name }) => h("option", { selected: name === chosen.name }, name)),
    );
  return h(
    "select",
    { id: "setup-provider", name: "provider" },
    group(
      "With a key",
      providers.filter((item) => item.key_required),
    ),
    group(
      "Local, or your own server",
      providers.filter((item) => !item.key_required),
    ),
  );
}

export function modelForm({ providers, current: inUse, fixed }, signal) {
  const current = inUse ?? fixed;
  if (!providers.length)
    return h("p", { class: "card" }, "No provider is mounted. Turn on the row providers.");
  const chosen =
    providers.find((item) => current?.startsWith(`${item.name}/`)) ??
    providers.find((item) => item.key_from) ??
    providers.find((item) => item.default_model) ??
    providers[0];
  const select = picker(providers, chosen);
  const fields = h("div", { class: "setup-fields" }, fieldsOf(chosen, current));
  const outcome = h("div", { role: "status" });
  const say = (text, tone = "") => show(outcome, h("div", { class: `notice ${tone}` }, text));
  // New fields, so that a key typed for one provider is never sent to another.
  select.addEventListener("change", () => {
    show(
      fields,
      fieldsOf(
        providers.find((item) => item.name === select.value),
        current,
      ),
    );
    show(outcome);
  });

  async function save(choice, testFirst) {
    if (testFirst) {
      say("Asking the model for one word…");
      const { problem } = await (await request("POST", "/models/test", choice, signal)).json();
      if (problem) return say(`Nothing was saved. ${problem}`, "bad");
    }
    await request("PUT", "/models/current", choice);
    notice(
      `${choice.provider}/${choice.model} ${testFirst ? "answered, and is" : "is"} your model now.`,
      "good",
    );
    await navigate("/");
  }

  let busy = false;
  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const choice = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
    await save(choice, event.submitter !== untested).catch((error) => say(error.message, "bad"));
    busy = false;
  }

  const untested = h("button", { class: "quiet" }, "Save without testing");
  const form = h(
    "form",
    { class: "card setup-form", onsubmit: submit },
    h("h2", {}, "Connect a model"),
    fixed &&
      h(
        "p",
        { class: "notice" },
        `This workbench was started with ${fixed}. Only its key and URL can be set here.`,
      ),
    h("div", { class: "setup-field" }, h("label", { for: "setup-provider" }, "Provider"), select),
    fields,
    h("div", { class: "row" }, h("button", { class: "primary" }, "Test and save"), untested),
    outcome,
  );
  return form;
}
