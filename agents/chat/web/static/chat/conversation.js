/** @import { Api } from "./api.js" */
/** @import { State } from "./stream.js" */
/** @import { Artifact, ChatEvent, Data, Message, Preview } from "./types.js" */
import { ApiError, backoff } from "./api.js";
import { Stream } from "./stream.js";
import { Turn } from "./turn.js";
import { Uploads } from "./uploads.js";
import { Work, withheld } from "./work.js";

/** About a minute's worth, after which the text goes back to the member. */
const SEND_ATTEMPTS = 20;
/** Few at first, so that a conversation opens quickly. */
const FIRST_TURNS = 10;
const EARLIER_TURNS = 30;

/** The turns on screen, and what a member can do to them. */
export class Conversation {
  /** @type {Turn[]} */
  turns = [];
  /** The cursor for earlier turns, if there are any. @type {string | null} */
  before = null;
  /** @type {State | "loading"} */
  state = "open";
  /** @type {Stream | null} */
  #stream = null;
  /** @type {Promise<string> | null} */
  #creating = null;
  /** Messages leave one at a time, so that they arrive in order. @type {Promise<unknown>} */
  #outbox = Promise.resolve();
  #closed = false;
  uploads = new Uploads(this);

  /**
   * @param {Api} api @param {string | null} id Null for one that is made when it is first needed.
   * @param {(turn?: Turn, event?: ChatEvent) => void} changed
   */
  constructor(api, id, changed) {
    this.api = api;
    this.id = id;
    this.changed = changed;
  }

  get active() {
    return this.turns.find((turn) => !turn.ended);
  }

  /** A message that is sent meanwhile waits, or the history might show it a second time. */
  load() {
    this.state = "loading";
    this.#outbox = this.#loadLatest();
  }

  async #loadLatest() {
    for (let failures = 0; !this.#closed; failures++) {
      try {
        const [page, files] = await Promise.all([this.#page(), this.uploads.stored()]);
        this.#prepend(page);
        for (const file of files) this.uploads.add(file);
        this.#follow(page.after);
        return this.#enter("open");
      } catch (error) {
        if (error instanceof ApiError && error.status === 404) return this.#enter("gone");
        this.#enter("lost");
        await pause(backoff(failures));
      }
    }
  }

  async loadEarlier() {
    this.#prepend(await this.#page());
  }

  #page() {
    const query = this.before ? `limit=${EARLIER_TURNS}&before=${this.before}` : `limit=${FIRST_TURNS}`;
    return this.api.get(`conversations/${this.id}/history?${query}`);
  }

  /** @param {Data} page */
  #prepend(page) {
    const known = new Set(this.turns.map((turn) => turn.id));
    this.turns.unshift(
      ...page.results.map(Turn.from).filter((/** @type {Turn} */ turn) => !known.has(turn.id)),
    );
    this.before = page.before;
    this.changed();
  }

  /** @param {Turn} turn */
  async loadWork(turn) {
    if (turn.work) return;
    const work = new Work();
    const { results } = await this.api.get(`runs/${turn.id}/activity`);
    for (const event of results) if (!withheld(event)) work.apply(event);
    turn.work = work;
    this.changed(turn);
  }

  /** A turn that ends without an answer announces none of the files that it made. @param {Turn} turn */
  async #loadFiles(turn) {
    turn.files = (await this.api.get(`runs/${turn.id}`).catch(() => turn)).files;
    this.changed(turn);
  }

  /** @param {Message} message */
  async send({ text, key, context }) {
    const turn = Object.assign(new Turn(text), { key });
    turn.created_at = this.uploads.latest;
    this.turns.push(turn);
    this.changed(turn);
    const sent = this.#outbox.then(() => this.#deliver(turn, context));
    this.#outbox = sent.catch(() => {});
    try {
      turn.id = await sent;
      if (turn.status === "sending") turn.status = "queued";
      // It had arrived before a reload, and so is in the history too.
      if (this.turns.some((each) => each !== turn && each.id === turn.id))
        this.turns = this.turns.filter((each) => each !== turn);
    } catch (error) {
      if (turn.id) return; // Only the reply was lost.
      this.turns = this.turns.filter((each) => each !== turn);
      throw error;
    } finally {
      this.changed(turn);
    }
  }

  /** @param {Turn} turn */
  async cancel(turn) {
    if (!turn.id) await this.#outbox;
    if (turn.id) await this.api.call("POST", `runs/${turn.id}/cancel`);
  }

  /** @param {File} file @param {Record<string, string>} options @returns {Promise<Artifact>} */
  async upload(file, options) {
    const stored = await this.#post("uploads", file, options);
    this.uploads.add(stored);
    return stored;
  }

  /** @param {File} file @param {Record<string, string>} options @returns {Promise<Preview>} */
  preview(file, options) {
    return this.#post("uploads/preview", file, options);
  }

  /** @param {string} route @param {File} file @param {Record<string, string>} options */
  async #post(route, file, options) {
    const query = new URLSearchParams({ ...options, name: file.name });
    return this.api.call("POST", `conversations/${await this.#created()}/${route}?${query}`, file);
  }

  close() {
    this.#closed = true;
    this.#stream?.close();
  }

  /** @param {Turn} turn @param {Data} [context] @returns {Promise<string>} */
  async #deliver(turn, context) {
    for (let failures = 0; ; failures++) {
      try {
        const path = `conversations/${await this.#created()}/messages`;
        const headers = { "Idempotency-Key": turn.key };
        turn.id = (await this.api.call("POST", path, { text: turn.question, context }, headers)).run_id;
        return String(turn.id);
      } catch (error) {
        if (!(error instanceof ApiError && error.passing) || failures >= SEND_ATTEMPTS) throw error;
        await pause(backoff(failures));
      }
    }
  }

  async #created() {
    if (this.id) return this.id;
    this.#creating ??= this.api
      .call("POST", "conversations", {})
      .then(({ id }) => {
        this.id = id;
        this.#follow(0);
        this.changed();
        return id;
      })
      .finally(() => {
        this.#creating = null;
      });
    return this.#creating;
  }

  /** @param {number} after */
  #follow(after) {
    if (this.#closed || !this.id) return;
    this.#stream = new Stream(this.api, this.id, after, this.#receive.bind(this), this.#enter.bind(this));
  }

  /** @param {State} state */
  #enter(state) {
    if (this.state === state) return;
    this.state = state;
    this.changed();
  }

  /** An approval that was set aside moves to the turn that takes it up. @param {Turn} turn @param {string} id */
  #takeFromOthers(turn, id) {
    for (const other of this.turns) {
      if (other === turn || !other.approvals.some((each) => each.id === id)) continue;
      other.approvals = other.approvals.filter((each) => each.id !== id);
      this.changed(other);
    }
  }

  /** @param {ChatEvent} event */
  #receive(event) {
    const key = event.type === "message" && event.data.key;
    let turn = this.turns.find((each) => each.id === event.run_id || (key && each.key === key));
    if (!turn && event.type === "message") {
      // From another tab, or from a schedule. It comes before any of ours that still wait.
      turn = new Turn(event.data.text);
      turn.created_at = this.uploads.latest;
      const waiting = this.turns.findIndex((each) => ["sending", "queued"].includes(each.status));
      this.turns.splice(waiting < 0 ? this.turns.length : waiting, 0, turn);
    }
    if (!turn || turn.ended) return;
    turn.id = event.run_id;
    if (event.type === "decision") this.#takeFromOthers(turn, event.data.id);
    turn.apply(event);
    if (turn.ended && turn.status !== "done") this.#loadFiles(turn);
    this.changed(turn, event);
  }
}

/** @param {number} ms */
function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
