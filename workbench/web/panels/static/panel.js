// One panel. Its title and owner are drawn by the page, and the plugin's blocks inside a sandboxed frame.

import { post } from "/static/shell/api.js";
import { h } from "/static/shell/dom.js";

// The frame inherits the page's policy, which limits it to our own files. This one forbids all else.
const FRAME = `<!doctype html><html lang="en"><meta charset="utf-8">
<meta http-equiv="content-security-policy"
  content="default-src 'none'; script-src http: https:; style-src http: https:; form-action 'none'">
<title>Panel</title>
<link rel="stylesheet" href="/static/shell/theme.css">
<link rel="stylesheet" href="/static/shell/parts.css">
<link rel="stylesheet" href="/static/panels/frame.css">
<body><main></main><script src="/static/panels/frame.js"></script>`;

// This policy can make that one constant and nothing else.
const frameDocument =
  window.trustedTypes?.createPolicy("panel-frame", { createHTML: () => FRAME }).createHTML("") ?? FRAME;

// There the panels lie under the conversation, so they start folded.
const NARROW = "(max-width: 1000px)";

const describe = (owner) => owner.replace(/^(prototype|wish)[:-]/, "$1 ");

export class Panel {
  #frame;
  #element;
  #fault = h("p", { class: "notice bad", role: "alert", hidden: true });
  #faults = {};
  #blocks = [];
  #gone = new AbortController();

  constructor(place, path, { title, owner }, signal) {
    this.#frame = h("iframe", { sandbox: "allow-scripts", title: `Panel: ${title}` });
    this.#frame.srcdoc = frameDocument;
    const heading = h("summary", {}, h("h2", {}, title), h("span", { class: "muted" }, describe(owner)));
    const open = !matchMedia(NARROW).matches;
    this.#element = h("details", { class: "plugin-panel", open }, heading, this.#frame, this.#fault);
    const receive = ({ source, data }) => {
      if (source !== this.#frame.contentWindow) return;
      if (data.ready) this.#tell({ blocks: this.#blocks });
      else if (data.press) this.#press(path, { ...data.press, panel: title });
      else this.#frame.style.height = `${Number(data.height)}px`;
    };
    window.addEventListener("message", receive, { signal: AbortSignal.any([signal, this.#gone.signal]) });
    place.append(this.#element);
  }

  update({ blocks, error }) {
    this.#blocks = blocks;
    this.#frame.hidden = blocks.length === 0;
    this.#report({ draw: error });
    this.#tell({ blocks });
  }

  followTheme() {
    this.#tell({});
  }

  remove() {
    this.#gone.abort();
    this.#element.remove();
  }

  async #press(path, press) {
    const failure = await post(`${path}/press`, press).catch((error) => error.message);
    this.#report({ press: failure });
    this.#tell({ pressed: failure ? "failed" : "done" });
  }

  #report(faults) {
    const { draw, press } = Object.assign(this.#faults, faults);
    this.#fault.textContent = draw || press || "";
    this.#fault.hidden = !(draw || press);
  }

  #tell(message) {
    // A sandboxed frame has no origin that could be named here.
    this.#frame.contentWindow?.postMessage(
      { ...message, theme: document.documentElement.dataset.theme },
      "*",
    );
  }
}
