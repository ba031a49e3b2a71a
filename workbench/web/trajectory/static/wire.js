// The body as a tree that opens on demand, since a late request can hold megabytes.

import { request } from "/static/shell/api.js";
import { h } from "/static/shell/dom.js";
import { count } from "./format.js";

const PAGE = 40;
const PREVIEW_CHARACTERS = 160;

const preview = (value) => JSON.stringify(value).slice(0, PREVIEW_CHARACTERS);

function field(name, value, depth) {
  const label = h("span", { class: "t-name" }, `${name} `);
  if (value === null || typeof value !== "object")
    return h(
      "pre",
      {},
      label,
      typeof value === "string" ? value : h("span", { class: "t-number" }, `${value}`),
    );
  const hint = Array.isArray(value) ? `[${count(value.length)}]` : preview(value);
  const node = h("details", {}, h("summary", {}, label, h("span", { class: "muted" }, hint)));
  node.addEventListener("toggle", () => node.append(...fields(Object.entries(value), depth + 1)), {
    once: true,
  });
  node.open = depth > 1 || (depth === 0 && ["messages", "input"].includes(name));
  return node;
}

function fields(entries, depth) {
  const shown = entries.slice(-PAGE).map(([name, value]) => field(name, value, depth));
  const earlier = entries.slice(0, -PAGE);
  if (!earlier.length) return shown;
  const onclick = () => more.replaceWith(...fields(earlier, depth));
  const more = h("button", { type: "button", onclick }, `Show earlier (${count(earlier.length)})`);
  return [more, ...shown];
}

export async function wirePane(path, name, signal) {
  const response = await request("GET", path, undefined, signal);
  const body = await response.blob();
  const href = URL.createObjectURL(body);
  signal.addEventListener("abort", () => URL.revokeObjectURL(href));
  return [
    h(
      "p",
      { class: "row" },
      h("code", {}, `POST …${response.headers.get("x-path")}`),
      h("span", { class: "muted" }, `${count(body.size)} bytes`),
      h("a", { href, download: `${name}.json` }, "Download the bytes"),
    ),
    h("div", { class: "trajectory-wire" }, fields(Object.entries(JSON.parse(await body.text())), 0)),
    h(
      "p",
      { class: "muted" },
      "Rebuilt from the log by the dialect's encoder, with the provider's present settings. " +
        "Headers and secrets are left out.",
    ),
  ];
}
