// The model's reply. While it streams, only its last blocks are built again.

import { h, show } from "/static/shell/dom.js";
import { fold } from "./fold.js";
import { build, copyButton } from "./markdown.js";

export function replyRow(element) {
  const thoughts = h("p", { class: "chat-prose" });
  const label = h("span", {});
  const reasoning = fold(label, () => thoughts);
  const body = h("div", { class: "chat-markdown" });
  const after = h("div", { class: "chat-after" });
  const built = [];
  show(element, reasoning, body, after);

  // A block that has not changed keeps its element, and so whatever the reader has selected in it.
  function putBlocks(kept, blocks) {
    blocks.forEach((block, offset) => {
      const [old, json] = [built[kept + offset], JSON.stringify(block)];
      if (old?.json === json) return;
      const node = build(block);
      if (old) old.node.replaceWith(node);
      else body.append(node);
      built[kept + offset] = { json, node };
    });
    for (const { node } of built.splice(kept + blocks.length)) node.remove();
  }

  function update(item) {
    element.hidden = item.state === "void";
    if (!item.adds) thoughts.replaceChildren();
    if (item.reasoning) thoughts.append(item.reasoning);
    putBlocks(item.kept, item.blocks);
    reasoning.hidden = !thoughts.hasChildNodes();
    label.textContent = item.state === "streaming" && !built.length ? "Thinking…" : "Reasoning";
    show(
      after,
      item.state === "cut" && h("span", { class: "muted" }, "Unfinished. The model will not see this."),
      item.text ? copyButton(() => item.text) : null,
    );
  }
  return { update };
}
