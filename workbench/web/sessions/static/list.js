import { h, show } from "/static/shell/dom.js";
import { isShown, titleOf } from "./actions.js";
import { openMenu } from "./menu.js";

const DAY_SECONDS = 86_400;

function age({ updated }) {
  const days = (new Date().setHours(24, 0, 0, 0) / 1000 - updated) / DAY_SECONDS;
  return days <= 1 ? "Today" : days <= 2 ? "Yesterday" : days <= 7 ? "This week" : "Earlier";
}

export class SessionList {
  element = h("nav", { class: "sessions-list", "aria-label": "Sessions" });
  #drawn;

  /** `ending` follows the rows. Search results keep their own order, under one heading. */
  draw(sessions, searching, ending) {
    const groups = [...Map.groupBy(sessions, searching ? () => "Results" : age)];
    const rows = groups.map(([title, members]) => [
      h("h2", {}, title),
      h(
        "ul",
        {},
        members.map((session) => this.#row(session)),
      ),
    ]);
    // Drawing again between a press and its release would lose the click, so do it only for a change.
    const next = h("div", {}, rows, ending);
    if (this.#drawn?.isEqualNode(next)) return;
    const focused = this.element.contains(document.activeElement) && document.activeElement.dataset.key;
    this.#drawn = next;
    show(this.element, next);
    if (focused) this.#focus(focused);
  }

  #focus(key) {
    this.element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  }

  #row(session) {
    const { id, status, excerpt } = session;
    const title = titleOf(session);
    return h(
      "li",
      {},
      h(
        "a",
        {
          href: `/s/${encodeURIComponent(id)}`,
          title,
          "data-key": id,
          "aria-current": isShown(session) && "true",
        },
        h("span", { class: "sessions-title" }, title),
        status === "running" &&
          h("span", { class: "sessions-running", role: "img", "aria-label": "running" }),
        status === "waiting" && h("span", { class: "badge warn" }, "waiting"),
        excerpt && h("small", { class: "muted" }, excerpt),
      ),
      h(
        "button",
        {
          type: "button",
          class: "quiet",
          "aria-label": `Actions for ${title}`,
          "aria-haspopup": "menu",
          "data-key": `menu ${id}`,
          onclick: (event) => openMenu(session, event.currentTarget, () => this.#focus(`menu ${id}`)),
        },
        "⋯",
      ),
    );
  }
}
