/** @import { Profile } from "./types.js" */
import { said, t } from "./i18n.js";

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
  /** @type {{identity: string, ended: (state: "changed" | "signed-out") => void} | null} */
  #bound = null;
  #hasEnded = false;
  #checking = false;
  /** Called at each reply that is no failure. */
  reached = () => {};

  /** @param {() => string | Promise<string>} getToken */
  constructor(getToken) {
    this.#getToken = getToken;
  }

  /**
   * From now on, no token is used that is another member's. When the host gives one, or none, all calls fail.
   * @param {Profile} profile @param {(state: "changed" | "signed-out") => void} ended
   */
  bindTo(profile, ended) {
    this.#bound = { identity: identityOf(profile), ended };
  }

  token() {
    this.#token ??= this.#fresh().catch((error) => {
      this.#token = null;
      throw error;
    });
    return this.#token;
  }

  /** Asks the host who is signed in now. If it can't be reached, the token that there is will do. */
  async recheck() {
    const held = this.#token;
    if (this.#checking || !held) return;
    this.#checking = true;
    const renewed = this.#fresh().catch((error) => (this.#hasEnded ? Promise.reject(error) : held));
    this.#token = renewed;
    await renewed.catch(() => this.discard(renewed));
    this.#checking = false;
  }

  async #fresh() {
    if (this.#hasEnded) throw signedOut();
    const token = await this.#fromHost();
    if (!token) throw this.#end("signed-out");
    if (!this.#bound) return token;
    const reply = await request("/api/v1/profile", { headers: { Authorization: `Bearer ${token}` } });
    if (reply.status === 401) throw this.#end("signed-out");
    if (!reply.ok) throw await refusal(reply);
    if (identityOf(await reply.json()) !== this.#bound.identity) throw this.#end("changed");
    return token;
  }

  /** Null unless the host gives one, or fails in a way that may pass. */
  async #fromHost() {
    try {
      return await this.#getToken();
    } catch (error) {
      const { status, response, code } = Object(error);
      const replied = status ?? response?.status;
      // `fetch` throws a TypeError, and Axios has a code of its own.
      const isOutage = error instanceof TypeError || code === "ERR_NETWORK" || !navigator.onLine;
      if (replied ? replied < 500 && ![408, 429].includes(replied) : !isOutage) return null;
      throw new ApiError(t("Could not sign you in."), 0);
    }
  }

  /** @param {"changed" | "signed-out"} state */
  #end(state) {
    if (this.#bound && !this.#hasEnded) {
      this.#hasEnded = true;
      this.#bound.ended(state);
    }
    return signedOut();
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
      const reply = await request(path, {
        method,
        headers: { ...headers, Authorization: `Bearer ${await token}`, "Content-Type": type },
        body: body instanceof Blob ? body : JSON.stringify(body),
      });
      if (reply.status === 401) this.discard(token);
      return reply;
    };
    let reply = await attempt();
    if (reply.status === 401) reply = await attempt();
    if (!reply.ok) throw await refusal(reply);
    this.reached();
    return reply;
  }

  /** @param {string} path */
  get(path) {
    return this.call("GET", path);
  }
}

/** @param {Profile} profile */
function identityOf({ tenant, email, role, group, detail }) {
  return JSON.stringify([tenant.slug, email, role, group, detail]);
}

function signedOut() {
  return new ApiError(t("You are not signed in."), 401);
}

/** @param {string} path @param {RequestInit} [options] */
function request(path, options) {
  return fetch(SERVER + path, { ...options, credentials: "omit" }).catch(() => {
    throw new ApiError(t("The server can't be reached."), 0);
  });
}

/** @param {Response} reply */
async function refusal(reply) {
  const { status } = reply;
  const message = (await reply.json().catch(() => null))?.error?.message;
  return new ApiError(message ? said(message) : t("The server replied {status}.", { status }), status);
}

/** A browser reports a refusal by CORS just as it does an outage, so the server is asked. @param {unknown} error */
export async function explained(error) {
  if (!(error instanceof ApiError && error.status === 0)) return error;
  const answer = await request("/chat/origin")
    .then((reply) => reply.json())
    .catch(() => null);
  if (answer?.allowed !== false) return error;
  console.error(`Descant: add ${location.origin} to DESCANT_ALLOWED_ORIGINS.`);
  const text = t(
    "This site ({origin}) is not allowed to use the assistant. Its operator must add it to the allowed origins.",
    { origin: location.origin },
  );
  return new ApiError(text, 403);
}

/** Asks a host's endpoint for `{token}`. @param {string} url @param {BodyInit} [body] @returns {Promise<string>} */
export async function fetchToken(url, body) {
  const reply = await fetch(url, { method: "POST", body });
  if (!reply.ok) throw new ApiError(t("You are not signed in."), reply.status);
  return (await reply.json()).token;
}

/** Grows to five seconds, and varies so that clients don't all return at once. @param {number} failures */
export function backoff(failures) {
  return Math.min(5000, 250 * 2 ** failures) * (0.5 + Math.random() / 2);
}
