import { h } from "/static/shell/dom.js";
import { reporting } from "/static/shell/notices.js";
import { download, remove, rename } from "./actions.js";

const GAP = 4;

/** `restoreFocus` finds the opener again, since the list may have been redrawn meanwhile. */
export function openMenu(session, opener, restoreFocus) {
  function item(name, action, tone = "") {
    function onclick() {
      menu.hidePopover();
      restoreFocus();
      reporting(action)(session);
    }
    return h("button", { type: "button", role: "menuitem", class: `quiet ${tone}`, onclick }, name);
  }
  function onkeydown(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) items.at((items.indexOf(event.target) + move) % items.length).focus();
    else if (["Escape", "Tab"].includes(event.key)) {
      menu.hidePopover();
      restoreFocus();
    } else return;
    event.preventDefault();
  }
  const items = [
    item("Rename", rename),
    item("Export as Markdown", download),
    item("Delete", remove, "danger"),
  ];
  const ontoggle = (event) => event.newState === "closed" && menu.remove();
  const menu = h(
    "div",
    { class: "sessions-menu", popover: "auto", role: "menu", onkeydown, ontoggle },
    items,
  );
  document.body.append(menu);
  menu.showPopover();
  const { right, bottom } = opener.getBoundingClientRect();
  menu.style.left = `${Math.max(GAP, right - menu.offsetWidth)}px`;
  menu.style.top = `${Math.min(bottom + GAP, innerHeight - menu.offsetHeight - GAP)}px`;
  items[0].focus();
}
