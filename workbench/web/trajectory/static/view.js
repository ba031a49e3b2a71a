import { follow, get } from "/static/shell/api.js";
import { h, show } from "/static/shell/dom.js";
import { navigate } from "/static/shell/router.js";
import { figures } from "./figures.js";
import { count, duration } from "./format.js";
import { busy, Overview } from "./overview.js";
import { StepPanel } from "./step.js";
import { StepList } from "./steps.js";

const DAMAGED = "The log is damaged further on. These are the steps before the damage.";

const empty = (title, ...words) => h("div", { class: "empty" }, h("h1", {}, title), h("p", {}, words));

async function openLatest(element, signal) {
  const [latest] = (await get("/sessions?limit=1", signal)).sessions;
  if (latest) return navigate(`/trajectory/${encodeURIComponent(latest.id)}`, { replace: true });
  show(
    element,
    empty("No trajectory yet", h("a", { href: "/" }, "Start a session"), " to see its steps here."),
  );
}

function totals(steps, spent) {
  return figures(spent, [
    ["Steps", count(steps.length)],
    ["Model time", duration(busy(steps, "model")), "model"],
    ["Tool time", duration(busy(steps, "tool")), "tool"],
  ]);
}

export async function open(element, [, id, wanted], signal) {
  if (!id) return openLatest(element, signal);
  const session = encodeURIComponent(id);
  const byNumber = new Map();
  let steps = [];
  /** The number of the step that the reader chose. Without one, the page keeps to the latest. */
  let pinned = Number(wanted) || null;
  const [overview, list] = [new Overview(select), new StepList(select, signal)];
  const panel = new StepPanel(session, signal);
  const name = h("a", { href: `/s/${session}` }, id);
  const summary = h("div");
  const layout = [
    h("header", {}, h("div", { class: "trajectory-title" }, h("h1", {}, "Trajectory"), name), summary),
    overview.element,
    h("div", { class: "trajectory-columns" }, list.element, panel.element),
  ];

  function select(index) {
    pinned = index < steps.length - 1 ? steps[Math.max(index, 0)].step : null;
    history.replaceState(null, "", `/trajectory/${session}${pinned ? `/${pinned}` : ""}`);
    list.mark(showSelected());
  }

  function showSelected() {
    const step = byNumber.get(pinned) ?? steps.at(-1);
    const index = steps.indexOf(step);
    overview.mark(index);
    panel.draw(step);
    return index;
  }

  function receive(progress) {
    for (const step of progress.steps) {
      const until = step.end ?? progress.latest;
      byNumber.set(step.step, { ...step, until, seconds: Math.max(0, until - step.start) });
    }
    steps = [...byNumber.values()];
    if (!steps.length)
      return show(
        element,
        empty("No steps yet", progress.damaged ? DAMAGED : "They appear here as they run."),
      );
    const first = !summary.isConnected;
    if (first) show(element, layout);
    show(
      summary,
      progress.damaged && h("p", { class: "notice warn" }, DAMAGED),
      totals(steps, progress.spent),
    );
    overview.draw(steps);
    list.draw(steps);
    const index = showSelected();
    if (first || !pinned) list.mark(index);
  }

  show(element, h("p", { class: "empty" }, "Loading…"));
  name.textContent = (await get(`/sessions/${session}/listing`, signal)).title || id;
  const stop = new AbortController();
  function lost(error) {
    if (error.status !== 400) return; // The shell reports a lost connection, and it is tried again.
    stop.abort();
    show(element, empty("This cannot be shown", error.message));
  }
  follow(() => `/sessions/${session}/steps/stream`, receive, {
    signal: AbortSignal.any([signal, stop.signal]),
    lost,
  });
}
