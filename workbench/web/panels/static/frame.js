// Runs inside a panel's sandboxed frame, and is the only script there: a plugin supplies data alone.
// It is a classic script, because a frame with no origin may not load modules.

const main = document.querySelector("main");
const tell = (message) => parent.postMessage(message, "*");
const fields = () => [...main.querySelectorAll("input")];
const controls = () => [...main.querySelectorAll("input, button")];
const typed = () => Object.fromEntries(fields().map((input) => [input.name, input.value]));
let drawn = null;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function press(action) {
  if (main.ariaBusy === "true") return;
  main.ariaBusy = "true";
  tell({ press: { action, fields: typed() } });
}

function pressNextButton(event) {
  if (event.key !== "Enter" || event.isComposing) return;
  const all = controls();
  all
    .slice(all.indexOf(event.target))
    .find((control) => control.tagName === "BUTTON")
    ?.click();
}

function table([header = [], ...rows]) {
  const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, line("th", header), ...rows.map((cells) => line("td", cells)));
}

const KINDS = {
  heading: ({ heading }) => make("h2", {}, heading),
  code: ({ code }) => make("pre", {}, code),
  progress: ({ progress }) => make("progress", { value: progress, ariaLabel: "Progress" }),
  table: (block) => make("div", { className: "scrolls" }, table(block.table)),
  field: ({ field }) => make("label", {}, field, make("input", { name: field, onkeydown: pressNextButton })),
  button: ({ button, action }) => make("button", { onclick: () => press(action ?? button) }, button),
};

function build(block) {
  if (typeof block === "string") return make("p", {}, block);
  if (Array.isArray(block)) return make("div", { className: "row" }, ...block.map(build));
  return KINDS[Object.keys(KINDS).find((kind) => kind in block)](block);
}

/** What is being typed, and the focus, outlast a redraw. */
function draw(blocks) {
  if (JSON.stringify(blocks) === drawn) return;
  drawn = JSON.stringify(blocks);
  const values = new Map(Object.entries(typed()));
  const fromEnd = document.hasFocus() ? controls().reverse().indexOf(document.activeElement) : -1;
  main.replaceChildren(...blocks.map(build));
  for (const input of fields()) input.value = values.get(input.name) ?? "";
  controls().reverse()[fromEnd]?.focus();
}

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  document.documentElement.dataset.theme = data.theme;
  if (data.blocks) draw(data.blocks);
  if (data.pressed) main.ariaBusy = "false";
  if (data.pressed === "done") for (const input of fields()) input.value = "";
});
new ResizeObserver(() => tell({ height: Math.ceil(main.getBoundingClientRect().height) })).observe(main);
tell({ ready: true });
