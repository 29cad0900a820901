// Calls to the service. Where it has keys, the browser asks for one and sends it as with the page itself.

/** The service's address, with the path prefix under which a proxy may have put it. */
export const ROOT = location.origin + new URL("../../..", import.meta.url).pathname.replace(/\/$/, "");

export class Problem extends Error {
  /** Without a `status`, no answer came. */
  constructor({ detail, code, status, errors = [], request_id: id }) {
    super(status === 500 && id ? `${detail} The id is ${id}.` : detail);
    Object.assign(this, { code, status, errors });
  }

  /** The call may have been carried out all the same. */
  get inDoubt() {
    return !(this.status < 500);
  }
}

const unreachable = () => new Problem({ detail: "The service cannot be reached. Check that it is running." });

/** The response, or a Problem with the service's own explanation. */
export async function call(path, { json, ...options } = {}) {
  const headers = { Accept: "application/json", ...options.headers };
  if (json !== undefined) {
    headers["Content-Type"] = "application/json";
    options.body = JSON.stringify(json);
  }
  const response = await fetch(ROOT + path, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  if (!response) throw unreachable();
  const problem = await response.json().catch(() => ({}));
  throw new Problem({
    detail: `The service answered ${response.status}.`,
    ...problem,
    status: response.status,
  });
}

export async function callJson(path, options) {
  const reply = await (await call(path, options)).json().catch(() => Promise.reject(unreachable()));
  if (reply.problem) throw new Problem(reply.problem); // the editor's routes refuse in this way
  return reply;
}

/** A name that is about to go into a path, where `/` or `..` would lead to some other route. */
export function checkedName(text, what) {
  const name = text.trim();
  if (/^[A-Za-z][\w.-]{0,63}$/.test(name)) return name;
  const rule = "Use at most 64 letters, digits, “-”, “_” and “.”, starting with a letter.";
  throw new Problem({ detail: `“${name}” is not a valid ${what} name. ${rule}` });
}

/** Open a page, or this one again. It never resolves, so a form stays busy and cannot be sent twice. */
export function go(path) {
  if (path) location.assign(ROOT + path);
  else location.reload();
  return new Promise(() => {});
}
