// Calls to the service. Where it has keys, the browser asks for one and sends it as with the page itself.

export class Problem extends Error {
  constructor({ detail, errors = [] }) {
    super(detail);
    this.others = errors.map((fault) => fault.detail).filter((each) => !detail.includes(each));
  }
}

async function send(path, { json, ...options } = {}) {
  const headers = { Accept: "application/json", ...options.headers };
  if (json !== undefined) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(json);
  }
  try {
    return await fetch(location.origin + path, { ...options, headers });
  } catch {
    throw new Problem({ detail: "The service cannot be reached. Check that it is running, and try again." });
  }
}

/** The response, or a Problem with the service's own explanation. */
export async function call(path, options) {
  const response = await send(path, options);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Problem({ detail: `The service answered ${response.status}.`, ...problem });
}

export const callJson = async (path, options) => (await call(path, options)).json();
