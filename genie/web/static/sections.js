// The parts of a review that come from trying the wish out.

import { h } from "/static/shell/dom.js";
import { note, section, sign, some } from "./parts.js";
import { date, plural, quote, theirs } from "./text.js";

const OUTCOMES = { failed: "bad", skipped: "", passed: "good" };
const MAX_USES = 5;

const spaced = (items) => items.map((item) => [" ", item]);

function permission({ name, meaning, new: isNew, used_by }) {
  const uses = spaced(used_by.slice(0, MAX_USES).map((use) => theirs(use)));
  const more = used_by.length > MAX_USES && ` and ${used_by.length - MAX_USES} more`;
  return h(
    "li",
    { class: `wish-grant ${name === "host" ? "bad" : isNew ? "warn" : ""}` },
    h("div", {}, h("code", {}, name), isNew && h("span", { class: "wish-new" }, "New")),
    h("div", {}, `May ${meaning}.`, uses.length > 0 && note("Used by", uses, more)),
  );
}

export function permissions({ permissions: asked, previous }) {
  const weight = (item) => 2 * (item.name === "host") + item.new;
  const dropped = previous?.dropped_permissions ?? [];
  return section(
    "permissions",
    "Permissions",
    asked.length
      ? h("ul", { class: "wish-items" }, asked.toSorted((a, b) => weight(b) - weight(a)).map(permission))
      : note("None: it can only compute, and keep its own storage."),
    dropped.length > 0 && note(`No longer asked for: ${dropped.join(", ")}`),
  );
}

export const dependencies = ({ dependencies: asked, pins }) =>
  asked.length > 0 &&
  section(
    "dependencies",
    "Dependencies",
    some(asked, (name) => ["Asks for ", theirs(name)]),
    pins.length > 0 && some(pins, (pin) => ["Pinned ", theirs(pin)]),
    note("Their code is not shown here, and runs with this wish’s permissions."),
  );

const denial = ({ session, time, tool, arguments: given, reason, failed }) => [
  h(
    "div",
    { class: "row" },
    h("span", { class: `badge ${failed ? "bad" : "warn"}` }, failed ? "fails on" : "denies"),
    h("span", { class: "wish-grow" }, theirs(`${tool} ${given}`)),
    h("a", { class: "wish-when", href: `/s/${encodeURIComponent(session)}` }, date(time)),
  ),
  note(failed ? "The error: " : "Its reason: ", theirs(reason)),
];

export const impact = ({ impact: replay }, limits) =>
  replay &&
  section(
    "impact",
    "Impact preview",
    replay.denials.length
      ? some(replay.denials, denial)
      : note(`It would have denied none of ${plural(replay.replayed, "recent call")}.`),
    replay.stopped && quote("Why the replay stopped early", replay.stopped),
    h(
      "details",
      { class: "wish-note" },
      h("summary", {}, "Recent calls were replayed through its guard. No tool ran."),
      limits,
    ),
  );

export function findings({ findings: all }, source) {
  const finding = ({ kind, file, line, text }) =>
    h(
      "div",
      { class: "row" },
      h("span", { class: "badge warn" }, kind),
      h("span", { class: "wish-grow" }, theirs(text)),
      source.link(file, line),
    );
  return section(
    "findings",
    "Findings",
    // Each kind has its own list, so that a flood of one cannot push another out.
    [...Map.groupBy(all, (item) => item.kind).values()].map((group) => some(group, finding)),
    note(
      !all.length && "None. ",
      "These checks catch slips and common tricks, and are no proof: read the source.",
    ),
  );
}

function cases(report) {
  const worstFirst = Object.keys(OUTCOMES).flatMap((kind) =>
    report.cases.filter((item) => item.outcome === kind),
  );
  return some(worstFirst, ({ name, outcome, detail }) => [
    h(
      "div",
      { class: "row" },
      sign(OUTCOMES[outcome]),
      h("span", { class: "wish-grow" }, theirs(name)),
      h("span", { class: "muted" }, outcome),
    ),
    detail && quote("What the test said", detail),
  ]);
}

function missed(reach, source) {
  const lines = Object.entries(reach.lines_missed).map(([file, numbers]) => {
    const all = new Set(numbers);
    const links = numbers
      .filter((line) => !all.has(line - 1))
      .map((first) => {
        let last = first;
        while (all.has(last + 1)) last++;
        return source.link(file, first, first === last ? `line ${first}` : `lines ${first}–${last}`);
      });
    return note("Not reached in ", theirs(file), ":", spaced(links));
  });
  const tools = spaced(reach.tools_missed.map((tool) => theirs(tool)));
  return [
    tools.length > 0 && note("Never called:", tools),
    lines,
    note("The plugin’s own process reports the lines."),
  ];
}

export function tests({ tests: report, reach, previous }, source) {
  const broken = previous?.tests?.cases.filter((item) => item.outcome === "failed") ?? [];
  return section(
    "tests",
    "Tests",
    report.cases.length ? cases(report) : note("None ran."),
    report.cases.length > 0 && report.output && quote("What the plugin printed", report.output),
    reach ? missed(reach, source) : report.cases.length > 0 && note("Reach is not measured for a host wish."),
    broken.length > 0 && [
      h("h3", {}, "The approved version’s tests that now fail"),
      cases({ cases: broken }),
    ],
  );
}

export function registers({ contributions, prompt, objection }) {
  const title = "What it registered in a trial mount";
  if (!contributions)
    return section(
      "registers",
      title,
      note("It was not mounted", objection ? "." : ": it needs host, or another plugin’s service."),
    );
  const item = ({ kind, title: name, spec }) => [
    h(
      "div",
      { class: "row" },
      h("span", { class: "badge" }, kind),
      h("span", { class: "wish-grow" }, theirs(name)),
    ),
    spec && quote("What the model reads about it", spec),
  ];
  return section(
    "registers",
    title,
    contributions.length > 0 && some(contributions, item),
    prompt && quote("What it adds to the prompt, in an empty workspace", prompt),
    note(!contributions.length && "Nothing. ", "It may register more later, within its permissions."),
  );
}
