// The questions that wait for an answer. None takes the focus, so that typing cannot answer one.

import { post } from "/static/shell/api.js";
import { h, show } from "/static/shell/dom.js";
import { reporting } from "/static/shell/notices.js";

const LABELS = { once: "Allow once", session: "Allow for this session", network: "Network only", no: "Deny" };
// A yes to a review lasts, so the way to it leads through the review.
const REVIEW_LABELS = { once: "Approve", no: "Not now" };

function card(api, { id, title, detail, rule, link, answers }) {
  const hasReview = /^\/\w/.test(link);
  function button([answer, label]) {
    const onclick = reporting(async (event) => {
      // The second half of a double click may land on the next question.
      if (event.detail < 2) await post(`${api}/questions/${id}`, { answer });
    });
    return (
      answers.includes(answer) &&
      h("button", { type: "button", class: answer === "once" && !hasReview && "primary", onclick }, label)
    );
  }
  return h(
    "section",
    { class: "chat-question", "aria-label": "Approval" },
    h("h2", {}, title),
    detail ? h("pre", { class: "chat-source", tabindex: 0 }, detail) : null,
    rule &&
      h("p", {}, h("span", { class: "muted" }, "For this session, that would allow "), h("code", {}, rule)),
    h(
      "div",
      { class: "row" },
      hasReview && h("a", { class: "button primary", href: link }, "Open the full review"),
      Object.entries(hasReview ? REVIEW_LABELS : LABELS).map(button),
    ),
  );
}

export function questions(api) {
  const element = h("div", {});
  return {
    element,
    update: (open) =>
      show(
        element,
        open.map((question) => card(api, question)),
      ),
  };
}
