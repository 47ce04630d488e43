/** @import { Conversation } from "./conversation.js" */
/** @import { Turn } from "./turn.js" */
/** @import { Artifact } from "./types.js" */

/** The most files that a conversation can hold. */
const MOST_FILES = 500;

/** A conversation's attached files. Each belongs to the first message that was sent after it. */
export class Uploads {
  /** Oldest first. @type {Artifact[]} */
  #files = [];
  #conversation;

  /** @param {Conversation} conversation */
  constructor(conversation) {
    this.#conversation = conversation;
  }

  /** @returns {Promise<Artifact[]>} */
  async stored() {
    const { api, id } = this.#conversation;
    const { results } = await api.get(`conversations/${id}/artifacts?limit=${MOST_FILES}`);
    return results.filter((/** @type {Artifact} */ file) => !file.run_id);
  }

  /** The server's time of the newest, which stands in for that of a message that it has yet to date. */
  get latest() {
    return this.#files.at(-1)?.created_at ?? "";
  }

  /** @param {Turn | undefined} turn Without one, those that wait for the next message. */
  of(turn) {
    const { turns } = this.#conversation;
    return this.#files.filter(
      (file) => turns.find((each) => Date.parse(each.created_at) >= Date.parse(file.created_at)) === turn,
    );
  }

  /** @param {Artifact} file */
  add(file) {
    if (!this.#files.some((each) => each.id === file.id)) this.#files.push(file);
    this.#files.sort((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
    this.#conversation.changed();
  }

  /** @param {string} id */
  forget(id) {
    this.#files = this.#files.filter((file) => file.id !== id);
    this.#conversation.changed();
  }

  /** It leaves the screen at once, so that a double click can't delete it twice. @param {Artifact} file */
  async remove(file) {
    if (!this.#files.includes(file)) return;
    this.forget(file.id);
    await this.#conversation.api.call("DELETE", `artifacts/${file.id}`).catch((error) => {
      if (error.status === 404) return;
      this.add(file);
      throw error;
    });
  }
}
