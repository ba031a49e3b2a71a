// Images that are pasted, dropped or picked, until they are sent. The server checks what they are.

import { h, show } from "/static/shell/dom.js";
import { notice, reporting } from "/static/shell/notices.js";

const TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export const imageUrl = ({ media_type, data }) => `data:${media_type};base64,${data}`;

const dataUrl = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

export function attachments() {
  const element = h("div", { class: "chat-images" });
  let held = [];

  function thumbnail(image) {
    const remove = h(
      "button",
      { type: "button", "aria-label": "Remove the image", onclick: () => drop([image]) },
      "×",
    );
    return h("span", {}, h("img", { src: image.url, alt: "An image to send" }), remove);
  }

  function drop(images) {
    held = held.filter((image) => !images.includes(image));
    show(element, held.map(thumbnail));
  }

  function restore(images) {
    held.push(...images.map((image) => ({ url: imageUrl(image), data: image.data })));
    show(element, held.map(thumbnail));
  }

  const add = reporting(async (files) => {
    for (const file of [...files]) {
      if (TYPES.includes(file.type)) {
        const url = await dataUrl(file);
        held.push({ url, data: url.slice(url.indexOf(",") + 1) });
      } else
        notice(`${file.name} is not a PNG, JPEG, GIF or WebP image. Mention other files with @.`, "warn");
    }
    show(element, held.map(thumbnail));
  });

  const input = h("input", { type: "file", accept: TYPES.join(), multiple: true, hidden: true });
  input.onchange = () => {
    add(input.files);
    input.value = "";
  };
  const label = "Attach an image";
  const button = h(
    "button",
    { class: "quiet", type: "button", "aria-label": label, title: label, onclick: () => input.click() },
    "+",
  );
  return { element, picker: [button, input], add, drop, restore, held: () => [...held] };
}
