// What matters, at a glance. Of a plugin's text it holds only permissions, which are validated.

import { h } from "/static/shell/dom.js";
import { sign } from "./parts.js";
import { plural } from "./text.js";

const tally = (items) =>
  [...Map.groupBy(items, (item) => item.kind)].map(([kind, group]) => [kind, group.length]);
const failed = (report) => report.cases.some((item) => item.outcome === "failed");

function permissions({ permissions: all }) {
  const names = (items) => items.map((item) => item.name).join(", ");
  const added = all.filter((item) => item.new);
  if (all.some((item) => item.name === "host")) return ["bad", "Asks for host: it would run unconfined"];
  if (added.length) return ["warn", `Asks for ${plural(added.length, "new permission")}: ${names(added)}`];
  return all.length ? ["", `Asks for ${names(all)}`] : ["good", "Asks for none"];
}

function tests({ tests: report, reach, previous }) {
  if (!report.cases.length) return ["bad", "None ran"];
  const parts = [report.summary];
  if (reach) parts.push(`reaching ${reached(reach)} of ${plural(reach.lines, "line")}`);
  if (reach?.tools_missed.length) parts.push(`never calling ${plural(reach.tools_missed.length, "tool")}`);
  const [tone, earlier] = previous ? previousTests(previous) : ["good", ""];
  const doubtful = tone !== "good" || reach?.tools_missed.length;
  return [failed(report) ? "bad" : doubtful ? "warn" : "good", `${parts.join(", ")}. ${earlier}`];
}

const reached = (reach) => reach.lines - Object.values(reach.lines_missed).flat().length;

function previousTests({ tests: report }) {
  if (!report) return ["bad", "The approved version’s stored copy is damaged, so there is no diff."];
  if (failed(report)) return ["bad", "The approved version’s tests no longer pass."];
  if (!report.cases.length) return ["warn", "The approved version’s tests were not run."];
  return ["good", "The approved version’s tests still pass."];
}

function impact({ impact: replay, contributions, permissions: asked }) {
  if (!replay) {
    const mayGuard = !contributions && asked.some((item) => ["observe", "host"].includes(item.name));
    return mayGuard ? ["warn", "Not known: it may hold a guard, but it was not mounted"] : null;
  }
  if (!replay.replayed && !replay.stopped) return ["", "No recent call is one that it watches"];
  const failures = replay.denials.filter((denial) => denial.failed).length;
  const parts = [`Would have denied ${replay.denials.length} of ${plural(replay.replayed, "recent call")}`];
  if (failures) parts.push(`${failures} of them by failing`);
  if (replay.stopped) parts.push("and the replay stopped early");
  return [failures ? "bad" : replay.denials.length || replay.stopped ? "warn" : "good", parts.join(", ")];
}

function findings({ findings: all }) {
  const kinds = tally(all).map(([kind, count]) => `${kind} (${count})`);
  return all.length ? ["warn", kinds.join(", ")] : ["good", "None"];
}

function registers({ contributions, prompt_bytes, tool_bytes }) {
  if (!contributions) return ["warn", "Not known: it was not mounted for a trial"];
  const kinds = tally(contributions).map(([kind, count]) => plural(count, kind));
  return [
    "",
    `${kinds.join(", ") || "Nothing"}, adding ${plural(prompt_bytes + tool_bytes, "byte")} to requests`,
  ];
}

const dependencies = ({ dependencies: asked, pins }) =>
  asked.length
    ? ["warn", `${plural(pins.length || asked.length, "package")}, whose code is not shown`]
    : null;

const CHECKS = { permissions, dependencies, impact, findings, tests, registers };

export function summary(review) {
  const rows = Object.entries(CHECKS).map(([id, check]) => {
    const [tone, text] = check(review) ?? [];
    const label = id[0].toUpperCase() + id.slice(1);
    return text && h("li", {}, sign(tone), h("a", { href: `#${id}` }, label), h("span", {}, text));
  });
  return h("ul", { class: "card wish-summary", "aria-label": "Summary" }, rows);
}
