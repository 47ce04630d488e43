/** @import { Api } from "./api.js" */
/** @import { ChatEvent } from "./types.js" */
import { backoff, SERVER } from "./api.js";

/** The server speaks every 5 s at least, so a socket that is silent for this long is dead. */
const SILENCE_MS = 15_000;

/** @typedef {"open" | "lost" | "gone"} State */

/** A conversation's events, each once and in order, across any number of sockets. */
export class Stream {
  /** @type {WebSocket | null} */
  #socket = null;
  #timer = 0;
  #failures = 0;
  #closed = new AbortController();

  /**
   * @param {Api} api @param {string} id @param {number} after
   * @param {(event: ChatEvent) => void} onEvent @param {(state: State) => void} onState
   */
  constructor(api, id, after, onEvent, onState) {
    this.api = api;
    this.id = id;
    this.after = after;
    this.onEvent = onEvent;
    this.onState = onState;
    addEventListener("online", () => this.#connect(), { signal: this.#closed.signal });
    this.#connect();
  }

  close() {
    this.#closed.abort();
    this.#drop();
  }

  #connect() {
    this.#drop();
    const token = this.api.token();
    // The token comes first, since the server waits only briefly for it.
    token.then(
      (text) => this.#open(token, text),
      () => this.#retry(),
    );
  }

  /** @param {Promise<string>} token @param {string} text */
  #open(token, text) {
    if (this.#closed.signal.aborted) return;
    this.#drop();
    const path = `/ws/v1/conversations/${this.id}?after=${this.after}&render=html`;
    const socket = new WebSocket(SERVER.replace(/^http/, "ws") + path);
    this.#socket = socket;
    this.#watch();
    socket.onopen = () => socket.send(JSON.stringify({ type: "auth", token: text }));
    socket.onmessage = (message) => this.#receive(JSON.parse(message.data));
    socket.onclose = ({ code }) => {
      if (code === 4404 || code === 4400) {
        this.close();
        this.onState("gone");
        return;
      }
      if (code === 4401) this.api.discard(token);
      this.#retry();
    };
  }

  /** @param {ChatEvent} event */
  #receive(event) {
    this.#watch();
    if (event.type === "alive") {
      this.#failures = 0;
      this.onState("open");
    } else if (event.seq !== null && event.seq > this.after) {
      this.after = event.seq;
      this.onEvent(event);
    }
  }

  #retry() {
    if (this.#closed.signal.aborted) return;
    this.#drop();
    // The first retry is silent: it is usually just a token that has expired.
    if (this.#failures) this.onState("lost");
    this.#timer = setTimeout(() => this.#connect(), backoff(this.#failures++));
  }

  #watch() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#retry(), SILENCE_MS);
  }

  #drop() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }
}
