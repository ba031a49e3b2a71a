// What has been typed and not sent. It outlives a reload, and belongs to one tab.

const key = (id) => `draft/${id ?? "new"}`;

export const loadDraft = (id) => sessionStorage.getItem(key(id)) ?? "";

export function saveDraft(id, text) {
  try {
    sessionStorage.setItem(key(id), text);
  } catch {
    // Too long to store. It is still in the box.
    sessionStorage.removeItem(key(id));
  }
}
