// Calls the API, by relative paths, so that the page also works under a proxy's prefix.

export class ServiceError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const useKey = (key) => sessionStorage.setItem("key", encodeURI(key.trim()));
export const hasKey = () => Boolean(sessionStorage.getItem("key"));
export const forgetKey = () => sessionStorage.removeItem("key");

/** Tells keys apart in the browser's storage. It is too short to give a key away. */
export function keyMark() {
  const sum = [...(sessionStorage.getItem("key") ?? "")].reduce((sum, c) => (Math.imul(sum, 31) + c.charCodeAt(0)) >>> 0, 0);
  return sum ? ` ${sum}` : "";
}

export async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const key = sessionStorage.getItem("key");
  if (key) headers.Authorization = `Bearer ${key}`;
  let reply, data;
  try {
    reply = await fetch(path, { method, headers, body: JSON.stringify(body) });
    data = await reply.json();
  } catch {
    throw new ServiceError(503, "The service does not answer.");
  }
  if (!reply.ok) throw new ServiceError(reply.status, data.detail);
  return data;
}
