// The token is kept in localStorage and sent as a header. A cookie would also go to other ports of this host.

const RETRY_MS = 1000;

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function takeTokenFromUrl() {
  const url = new URL(location.href);
  if (!url.searchParams.has("token")) return;
  localStorage.setItem("token", url.searchParams.get("token"));
  url.searchParams.delete("token");
  history.replaceState(null, "", url);
}

export async function request(method, path, body, signal) {
  const headers = { authorization: `Bearer ${localStorage.getItem("token")}` };
  if (body !== undefined) headers["content-type"] = "application/json";
  const response = await fetch(`/api${path}`, { method, headers, body: JSON.stringify(body), signal }).catch(
    (error) => {
      throw error.name === "AbortError" ? error : new ApiError(0, "The workbench cannot be reached.");
    },
  );
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new ApiError(
    response.status,
    Array.isArray(detail) ? detail.map((item) => item.msg).join(" ") : detail,
  );
}

const json = async (response) => (response.status === 204 ? null : response.json());

export const get = async (path, signal) => json(await request("GET", path, undefined, signal));
export const send = async (method, path, body) => json(await request(method, path, body));
export const post = (path, body = {}) => send("POST", path, body);

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}

const next = (target, name) =>
  new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

/**
 * Read a stream until `signal` aborts, connecting again to `path()` whenever it drops.
 * A hidden tab lets go of its connection, since a browser allows only six to one host.
 */
export async function follow(path, receive, { signal, lost = () => {} } = {}) {
  while (!signal?.aborted) {
    if (document.hidden) {
      await next(document, "visibilitychange");
      continue;
    }
    const used = localStorage.getItem("token");
    const connection = new AbortController();
    document.addEventListener("visibilitychange", () => connection.abort(), { signal: connection.signal });
    const either = AbortSignal.any([connection.signal, ...(signal ? [signal] : [])]);
    try {
      for await (const value of events(await request("GET", path(), undefined, either))) receive(value);
    } catch (error) {
      if (either.aborted) continue;
      lost(error);
      // Only a new token can help, and it arrives when the new link is opened in any tab.
      if (error.status === 401 && used === localStorage.getItem("token")) await next(window, "storage");
    } finally {
      connection.abort();
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
