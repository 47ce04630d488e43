/** Descant is wherever this script came from. */
export const SERVER = new URL(import.meta.url).origin;

export class ApiError extends Error {
  /** @param {string} message @param {number} status Zero if no reply came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** Whether the same request may work in a moment. */
  get passing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

/** The REST API, as a member whose token is renewed whenever the server refuses it. */
export class Api {
  #getToken;
  /** @type {Promise<string> | null} */
  #token = null;

  /** @param {() => string | Promise<string>} getToken */
  constructor(getToken) {
    this.#getToken = getToken;
  }

  token() {
    this.#token ??= (async () => this.#getToken())().catch((error) => {
      this.#token = null;
      throw error instanceof ApiError ? error : new ApiError("Could not sign you in.", 0);
    });
    return this.#token;
  }

  /** Requests that fail together share one renewal. @param {Promise<string>} token */
  discard(token) {
    if (this.#token === token) this.#token = null;
  }

  /**
   * @param {string} method @param {string} path
   * @param {object} [body] JSON, or a file. @param {Record<string, string>} [headers]
   * @returns {Promise<any>}
   */
  async call(method, path, body, headers = {}) {
    const reply = await this.send(method, `/api/v1/${path}`, body, headers);
    return reply.json().catch(() => null);
  }

  /**
   * The same for any path on the server, with the reply unread.
   * @param {string} method @param {string} path @param {object} [body] @param {Record<string, string>} [headers]
   */
  async send(method, path, body, headers = {}) {
    const attempt = async () => {
      const token = this.token();
      const type = body instanceof Blob ? "application/octet-stream" : "application/json";
      const reply = await fetch(SERVER + path, {
        method,
        headers: { ...headers, Authorization: `Bearer ${await token}`, "Content-Type": type },
        body: body instanceof Blob ? body : JSON.stringify(body),
        credentials: "omit",
      }).catch(() => {
        throw new ApiError("The server can't be reached.", 0);
      });
      if (reply.status === 401) this.discard(token);
      return reply;
    };
    let reply = await attempt();
    if (reply.status === 401) reply = await attempt();
    if (reply.ok) return reply;
    const data = await reply.json().catch(() => null);
    throw new ApiError(data?.error?.message ?? `The server replied ${reply.status}.`, reply.status);
  }

  /** @param {string} path */
  get(path) {
    return this.call("GET", path);
  }
}

/** Asks a host's endpoint for `{token}`. @param {string} url @param {BodyInit} [body] */
export async function fetchToken(url, body) {
  const reply = await fetch(url, { method: "POST", body });
  if (!reply.ok) throw new ApiError("You are not signed in.", reply.status);
  return String((await reply.json()).token);
}

/** Grows to five seconds, and varies so that clients don't all return at once. @param {number} failures */
export function backoff(failures) {
  return Math.min(5000, 250 * 2 ** failures) * (0.5 + Math.random() / 2);
}
