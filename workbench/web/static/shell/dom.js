// Elements are built, never parsed, so no text can become markup. The page's policy forbids innerHTML.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style")
      for (const [key, item] of Object.entries(value)) element.style.setProperty(key, item);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}

/** h("button", {class: "primary", onclick}, "Save"). Children that are null or false are left out. */
export const h = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function show(element, ...children) {
  element.replaceChildren();
  return fill(element, null, children);
}

/** One highlighted line from the server: a list of [kind, text]. */
export const pieces = (line) =>
  line.map(([kind, text]) => (kind ? h("span", { class: `t-${kind}` }, text) : text));
