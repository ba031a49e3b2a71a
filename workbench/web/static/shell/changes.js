import { follow } from "./api.js";
import { notice } from "./notices.js";

const topics = new EventTarget();
const EVERYTHING = "*";
let trouble = null;

/** Call `refresh` now, and again whenever the server says that `topic` changed. Calls never overlap. */
export function watch(topic, refresh, signal) {
  let running = false;
  let again = false;
  async function run() {
    again = running;
    if (running) return;
    running = true;
    try {
      await refresh();
    } catch (error) {
      // A lost connection has a notice of its own.
      if (!signal?.aborted && error.status !== 0 && error.status !== 401) notice(error.message, "bad");
    }
    running = false;
    if (again && !signal?.aborted) await run();
  }
  for (const name of [topic, EVERYTHING]) topics.addEventListener(name, run, { signal });
  return run();
}

function receive(batch) {
  trouble?.remove();
  trouble = null;
  // An empty batch opens each connection. Anything may have changed before it.
  for (const topic of batch.length ? batch : [EVERYTHING]) topics.dispatchEvent(new Event(topic));
}

function lost(error) {
  trouble?.remove();
  const text =
    error.status === 401
      ? "The workbench was restarted. Open the link that it printed, and this tab carries on."
      : "The workbench cannot be reached. Trying again…";
  trouble = notice(text, "warn", { stays: true });
}

export const followChanges = () => follow(() => "/changes", receive, { lost });
