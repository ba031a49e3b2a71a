// Beside the review: where the wish is from, how it has been used, and its approved versions.

import { h } from "/static/shell/dom.js";
import { note, section, some } from "./parts.js";
import { date, plural, quote, revealed, short, theirs } from "./text.js";

function use({ calls, errors, denials, last_used, last_error }) {
  if (!last_used) return "None in the recent logs";
  return [
    `${plural(calls, "call")}, ${plural(errors, "error")} and ${plural(denials, "denial")} in the recent logs`,
    note(`Last on ${date(last_used)}`),
    last_error && quote("The last error", last_error),
  ];
}

export function facts(wish, review) {
  const session =
    review?.session && h("a", { href: `/s/${encodeURIComponent(review.session)}` }, "Open the session");
  const rows = {
    Runs:
      wish.approved_hash && (wish.workspace ? ["Only in ", revealed(wish.workspace)] : "In every workspace"),
    Location: h("code", {}, revealed(wish.path)),
    "Came from": review?.request && [h("div", {}, theirs(review.request)), session],
    Use: review?.usage && use(review.usage),
  };
  const known = Object.entries(rows).filter(([, value]) => value);
  return h(
    "dl",
    { class: "wish-facts" },
    known.map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]),
  );
}

export function versions(wish, act) {
  const version = ({ hash, approved_at, workspace, current }) => {
    const onclick = () => act("rollback", { to: hash });
    const earlier = wish.approved_hash && hash !== wish.approved_hash;
    return [
      h(
        "div",
        { class: "row" },
        h("code", { class: "wish-grow" }, short(hash)),
        current && h("span", { class: "badge good" }, "in force"),
        earlier && h("button", { onclick, "aria-label": `Roll back to ${short(hash)}` }, "Roll back"),
      ),
      note(date(approved_at), workspace && [", only in ", revealed(workspace)]),
    ];
  };
  return (
    wish.versions.length > 0 &&
    section("versions", "Approved versions", some(wish.versions.toReversed(), version))
  );
}
