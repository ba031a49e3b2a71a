// The list that completes /commands and @files.

import { get } from "/static/shell/api.js";
import { h, show } from "/static/shell/dom.js";

async function suggest(before, id, signal) {
  const command = /^\/([\w-]*)$/.exec(before);
  if (command) {
    const commands = await get(`/chat/commands?${new URLSearchParams({ session: id ?? "" })}`, signal);
    return commands
      .filter(({ name }) => name.startsWith(command[1]))
      .map(({ name, description }) => ({ text: `/${name}`, description }));
  }
  const mention = /(?<=^|\s)@(\S*)$/.exec(before.slice(-300));
  if (!mention) return [];
  const paths = await get(`/chat/files?${new URLSearchParams({ query: mention[1] })}`, signal);
  return paths.map((path) => ({ text: `@${/\s/.test(path) ? JSON.stringify(path) : path}` }));
}

export function completion(input, id) {
  const element = h("ul", {
    id: "chat-completions",
    role: "listbox",
    "aria-label": "Completions",
    hidden: true,
  });
  let [options, active, asking] = [[], 0, new AbortController()];
  const before = () => input.value.slice(0, input.selectionStart);

  function option({ text, description }, index) {
    const onmousedown = (event) => {
      event.preventDefault();
      accept(index);
    };
    const attributes = {
      id: `chat-option-${index}`,
      role: "option",
      "aria-selected": String(index === active),
    };
    return h(
      "li",
      { ...attributes, onmousedown },
      h("code", {}, text),
      h("span", { class: "chat-gist" }, description),
    );
  }

  function offer(next, index = 0) {
    [options, active] = [next, index];
    element.hidden = !options.length;
    show(element, options.map(option));
    input.removeAttribute("aria-activedescendant");
    if (element.hidden) return;
    input.setAttribute("aria-activedescendant", `chat-option-${active}`);
    element.children[active].scrollIntoView({ block: "nearest" });
  }

  function close() {
    asking.abort();
    offer([]);
  }

  function accept(index) {
    // What was offered may be older than the last few keys, so the whole word is replaced.
    const start = Math.max(before().lastIndexOf(" "), before().lastIndexOf("\n")) + 1;
    input.setRangeText(`${options[index].text} `, start, input.selectionStart, "end");
    input.dispatchEvent(new Event("input"));
  }

  /** Returns whether the key was the list's. Enter on what is already complete is not. */
  function press({ key, shiftKey }) {
    if (!options.length || shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: options.length - 1 }[key];
    if (step !== undefined) offer(options, (active + step) % options.length);
    else if (key === "Escape") close();
    else if (key === "Tab" || (key === "Enter" && !before().endsWith(options[active].text))) accept(active);
    else return false;
    return true;
  }

  input.addEventListener("blur", close);
  input.addEventListener("click", close);
  input.addEventListener("input", async () => {
    asking.abort();
    asking = new AbortController();
    const { signal } = asking;
    const found = await suggest(before(), id, signal).catch(() => []);
    if (!signal.aborted) offer(found);
  });
  return { element, press, close };
}
