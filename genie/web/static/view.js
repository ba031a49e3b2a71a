import { get } from "/static/shell/api.js";
import { watch } from "/static/shell/changes.js";
import { h, show } from "/static/shell/dom.js";
import { openList } from "./list.js";
import { openReview } from "./review.js";

export function attach(_element, link) {
  const badge = h("span", { class: "badge accent", hidden: true });
  link.append(badge);
  watch("wishes", async () => {
    const { length } = await get("/waiting-wishes");
    badge.hidden = length === 0;
    show(badge, String(length), h("span", { class: "unseen" }, " waiting"));
  });
}

export const open = (element, [, name], signal) =>
  name ? openReview(element, name, signal) : openList(element, signal);
