// The shell: navigation, the theme, and the views that plugins have registered.
// A view's module may export `open` (see router.js) and `attach(element, link)`, which runs once.

import { get, takeTokenFromUrl } from "./api.js";
import { followChanges } from "./changes.js";
import { h, show } from "./dom.js";
import { notice } from "./notices.js";
import { startRouter } from "./router.js";

const THEMES = ["system", "light", "dark"];
const byId = (id) => document.getElementById(id);

function setTheme(theme) {
  localStorage.setItem("theme", theme);
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
}

function setMenu(open) {
  document.body.classList.toggle("menu-open", open);
  byId("menu").setAttribute("aria-expanded", open);
}

function wireControls() {
  setTheme(localStorage.getItem("theme") ?? "system");
  byId("theme").onclick = () =>
    setTheme(THEMES[(THEMES.indexOf(localStorage.getItem("theme")) + 1) % THEMES.length]);
  byId("menu").onclick = () => setMenu(!document.body.classList.contains("menu-open"));
  window.addEventListener("navigated", () => setMenu(false));
}

async function load(view) {
  const style = h("link", { rel: "stylesheet", href: `/static/${view.name}/view.css` });
  const styled = new Promise((resolve) => {
    style.onload = style.onerror = resolve;
  });
  document.head.append(style);
  try {
    const [module] = await Promise.all([import(`/static/${view.name}/view.js`), styled]);
    return [{ ...view, module, link: view.title ? h("a", { href: `/${view.paths[0]}` }, view.title) : null }];
  } catch (error) {
    notice(`The view ${view.name} did not load: ${error.message}`, "bad");
    return [];
  }
}

async function start() {
  const views = (await Promise.all((await get("/views")).map(load))).flat();
  show(
    byId("nav"),
    views.map((view) => view.link),
  );
  for (const view of views) view.module.attach?.(view.slot && byId(view.slot), view.link);
  followChanges();
  await startRouter(views);
}

takeTokenFromUrl();
wireControls();
start().catch((error) => {
  const advice =
    error.status === 401
      ? "Open the link that `workbench web` printed. It carries the token."
      : error.message;
  show(byId("main"), h("div", { class: "empty" }, h("h1", {}, "Not connected"), h("p", {}, advice)));
});
