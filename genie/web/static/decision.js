// What a person can do with the wish. `act(route, body)` posts it and draws the page again.

import { post } from "/static/shell/api.js";
import { h } from "/static/shell/dom.js";
import { reporting } from "/static/shell/notices.js";
import { navigate } from "/static/shell/router.js";
import { confirm, note, some } from "./parts.js";
import { revealed, short, theirs } from "./text.js";

const STANDING = {
  pending: ["Waiting for your review", "It does not run until you approve it."],
  modified: ["A new version is waiting", "The approved version runs until you approve this one."],
  active: ["Approved", "What runs is the stored copy of exactly these files."],
  quarantined: ["Quarantined", "It failed, and is set aside until you restore it or approve a repair."],
  revoked: ["Revoked", "It runs nowhere. Its source is kept."],
};

/** By wish. Drawing the page again must not turn a choice of `here` back into `everywhere`. */
const chosenReach = new Map();

const button = (label, onclick, more = {}) => h("button", { onclick: reporting(onclick), ...more }, label);

function approval(wish, tried, act) {
  if (tried?.downloads.length)
    return button("Download dependencies…", () => download(wish, tried.downloads, act), { class: "primary" });
  const review = tried?.review;
  const choice = (value, label, checked) =>
    h("label", {}, h("input", { type: "radio", name: "where", value, checked }), h("span", {}, label));
  // A version keeps the limit of the one before, so approving never widens it unasked.
  const before = (review?.workspace ?? wish.workspace) ? "here" : "everywhere";
  const limited = (chosenReach.get(wish.name) ?? before) === "here";
  const where = h(
    "fieldset",
    { onchange: (event) => chosenReach.set(wish.name, event.target.value) },
    h("legend", { class: "unseen" }, "Where it may run"),
    choice("everywhere", "In every workspace", !limited),
    choice("here", ["Only here", h("small", {}, revealed(wish.here))], limited),
  );
  const approve = () => act("approve", { hash: review.hash, where: where.querySelector(":checked").value });
  const label = ["Approve", wish.hash && [" ", h("code", {}, short(wish.hash))]];
  return [
    where,
    button(label, approve, { class: "primary", disabled: !review || review.objection !== null }),
  ];
}

async function download(wish, names, act) {
  const body = [
    some(names, (name) => theirs(name)),
    note("These, and what they need, are downloaded as wheels. They run only confined, as the wish does."),
    note("Its tests run next. Nothing is approved yet."),
  ];
  if (await confirm(`Download the dependencies of ${wish.name}?`, body, "Download"))
    await act("dependencies", { hash: wish.hash });
}

async function revoke(wish, act) {
  const remove = h("input", { type: "checkbox" });
  const body = [
    note("It stops at once, in every running workbench."),
    h("label", {}, remove, "Also delete its source, its versions and its storage, for good"),
  ];
  if (await confirm(`Revoke ${wish.name}?`, body, "Revoke", "danger"))
    await act("revoke", { delete_source: remove.checked });
}

async function askForChanges(wish) {
  const text = h("textarea", { rows: 5, required: true, "aria-label": "What should change?" });
  const body = [note("This starts a session. The new version comes back here for your review."), text];
  if (!(await confirm(`What should change in ${wish.name}?`, body, "Ask the agent"))) return;
  const { id } = await post(`/wishes/${wish.name}/changes`, { text: text.value });
  await navigate(`/s/${id}`);
}

export function decision(wish, tried, act, retest) {
  const { state, hash, approved_hash, versions } = wish;
  const [title, meaning] = STANDING[state];
  const waiting = state !== "revoked" && (state === "pending" || hash !== approved_hash);
  const stopped = state === "quarantined" || (!approved_hash && versions.length > 0);
  const approvable = waiting || (state === "revoked" && (!stopped || wish.compared_with !== null));
  const revocation = state === "revoked" ? "Delete…" : "Revoke…";
  return h(
    "section",
    { id: "decision", class: "card wish-decision", "aria-label": "Decision", tabindex: -1 },
    h("div", {}, h("h2", {}, title), note(meaning)),
    approvable && approval(wish, tried, act),
    stopped &&
      button("Restore the approved version", () => act("restore"), { class: !approvable && "primary" }),
    button("Ask for changes…", () => askForChanges(wish)),
    h(
      "div",
      { class: "wish-pair" },
      waiting && button("Reject", () => act("reject", { hash })),
      button(revocation, () => revoke(wish, act), { class: "danger" }),
    ),
    button("Run the tests", retest, { class: "quiet", disabled: !tried }),
    state === "active" &&
      h("details", {}, h("summary", {}, "Change where it runs"), approval(wish, tried, act)),
  );
}
