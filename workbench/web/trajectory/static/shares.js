import { h } from "/static/shell/dom.js";
import { count, percent } from "./format.js";

const WORDS = { section: "section ", tool: "tool ", results: "results of ", messages: "" };
const sum = (shares) => shares.reduce((total, share) => total + share.tokens, 0);

function part({ kind, name, tokens, text }) {
  const line = [
    h("span", { class: "muted" }, WORDS[kind]),
    name,
    h("span", { class: "muted" }, ` · ${tokens}`),
  ];
  return text ? h("details", {}, h("summary", {}, line), h("pre", {}, text)) : h("p", {}, line);
}

export function sharesPane({ shares }) {
  const owners = [...Map.groupBy(shares, (share) => share.owner)].sort(([, a], [, b]) => sum(b) - sum(a));
  const most = sum(owners[0]?.[1] ?? []);
  const bar = (own) => h("i", { class: "model", style: { width: percent(sum(own), most) } });
  return [
    h(
      "p",
      { class: "muted" },
      `About ${count(sum(shares))} tokens, estimated from size, by who put them there.`,
    ),
    owners.map(([owner, own]) =>
      h(
        "details",
        { class: "trajectory-share" },
        h(
          "summary",
          {},
          h("span", { class: "trajectory-label" }, owner),
          h("span", { class: "trajectory-track" }, bar(own)),
          h("span", {}, count(sum(own))),
        ),
        own.map(part),
      ),
    ),
  ];
}
