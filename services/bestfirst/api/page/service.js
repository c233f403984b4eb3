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
