// A card in the chat for each version of a prototype. Only the latest has a state and buttons.

import { cards } from "/static/chat/cards.js";
import { fold } from "/static/chat/fold.js";
import { source } from "/static/chat/markdown.js";
import { get, post } from "/static/shell/api.js";
import { watch } from "/static/shell/changes.js";
import { h, show } from "/static/shell/dom.js";
import { reporting } from "/static/shell/notices.js";

const LABELS = { run: "Run", stop: "Stop", test: "Test", keep: "Keep…" };

const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

function draw({ id, name, version, purpose, permissions }, session) {
  const api = `${session.api}/prototypes/${encodeURIComponent(id)}`;
  const badges = h("div", { class: "row" });
  const tests = h("div", {});
  const buttons = h("div", { class: "row prototype-actions" });
  const files = fold("Source", async () =>
    Object.entries(await get(`${api}/source?version=${version}`, session.signal)).map(([file, lines]) =>
      h("dl", {}, h("dt", {}, file), h("dd", {}, source(lines))),
    ),
  );
  const replaced = new AbortController();
  let shown;

  function button(action) {
    const onclick = reporting((event) => event.detail < 2 && post(`${api}/${action}`));
    return h("button", { type: "button", class: action === "keep" && "primary", onclick }, LABELS[action]);
  }

  async function refresh() {
    const card = await get(api, session.signal);
    if (JSON.stringify(card) === shown) return;
    shown = JSON.stringify(card);
    if (card.version !== version) {
      replaced.abort();
      show(badges, badge("", "replaced by a later version"));
      for (const part of [tests, buttons]) show(part);
      return;
    }
    const { state, running, tested, actions } = card;
    show(
      badges,
      badge(state.startsWith("failed") ? "bad" : running ? "good" : "", state),
      tested && (tested.passed ? badge("good", "tests passed") : badge("bad", "tests failed")),
    );
    show(tests, tested && fold("Test report", () => source([[["", tested.report]]])));
    show(buttons, actions.map(button));
  }

  watch(`prototypes/${session.id}`, refresh, AbortSignal.any([session.signal, replaced.signal]));
  return h(
    "section",
    { class: "card prototype", "aria-label": `Prototype ${name}, version ${version}` },
    h(
      "div",
      { class: "row" },
      h("h2", {}, name),
      h("span", { class: "muted" }, `prototype · v${version}`),
      badges,
    ),
    purpose ? h("p", {}, purpose) : null,
    h("p", { class: "muted" }, `Permissions: ${permissions.join(", ") || "none"}`),
    files,
    tests,
    buttons,
  );
}

cards.set("prototype/source", draw);
