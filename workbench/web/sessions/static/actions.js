// Rename, export and delete. A dialog keeps the focus while the list behind it changes.

import { request, send } from "/static/shell/api.js";
import { h } from "/static/shell/dom.js";
import { navigate } from "/static/shell/router.js";

export const titleOf = (session) => session.title || "Untitled session";
export const pathOf = (session) => `/sessions/${encodeURIComponent(session.id)}`;
export const isShown = (session) => {
  const [, page, id] = location.pathname.split("/");
  return ["s", "trajectory"].includes(page) && id === encodeURIComponent(session.id);
};

/** It stays open, with the reason, if `act` fails. */
function ask(title, body, confirm, act) {
  const problem = h("p", { class: "notice bad", role: "alert", hidden: true });
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = h(
    "dialog",
    { class: "sessions-dialog", "aria-label": title, onclose: () => dialog.remove() },
    h("h2", {}, title),
    body,
    problem,
    h("div", { class: "row" }, cancel, confirm),
  );
  confirm.onclick = async () => {
    confirm.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      Object.assign(problem, { textContent: error.message, hidden: false });
      confirm.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}

export function rename(session) {
  const save = h("button", { type: "button", class: "primary" }, "Save");
  const input = h("input", { "aria-label": "Title", value: session.title });
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    save.click();
  });
  ask("Rename the session", input, save, () => send("PATCH", pathOf(session), { title: input.value }));
  input.select();
}

export function remove(session) {
  const stops = session.status === "idle" ? "" : " It is still at work, and will be stopped first.";
  const words = h("p", {}, h("strong", {}, titleOf(session)), ` will be deleted for good.${stops}`);
  ask("Delete the session?", words, h("button", { type: "button", class: "danger" }, "Delete"), async () => {
    // Leave first, or the page would go on asking for a session that is gone.
    if (isShown(session)) await navigate("/", { replace: true });
    await send("DELETE", pathOf(session));
  });
}

export async function download(session) {
  const href = URL.createObjectURL(await (await request("GET", `${pathOf(session)}/export`)).blob());
  h("a", { href, download: `${session.id}.md` }).click();
  URL.revokeObjectURL(href);
}
