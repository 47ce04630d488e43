// What a member has typed and the server doesn't have yet. It lasts through a reload, and only in its tab.

/** @import { Message } from "./types.js" */
import { recall, remember } from "./stored.js";

/** @typedef {Message & {conversation: string | null}} Waiting */

/** The keys of those that this page is sending, whichever element began it. @type {Set<string>} */
const underWay = new Set();

export class Unsent {
  #memberKey;

  /** @param {string} memberKey */
  constructor(memberKey) {
    this.#memberKey = memberKey;
  }

  /** @returns {Waiting[]} */
  get messages() {
    return JSON.parse(recall("sessionStorage", `unsent:${this.#memberKey}`) || "[]");
  }

  /** Those that a reload cut off. */
  get stranded() {
    return this.messages.filter(({ key }) => !underWay.has(key));
  }

  /** @param {Message} message @param {string | null} conversation */
  keep(message, conversation) {
    underWay.add(message.key);
    this.#store([...this.messages.filter(({ key }) => key !== message.key), { ...message, conversation }]);
  }

  /** Their conversation has now been made. @param {string[]} keys @param {string} conversation */
  place(keys, conversation) {
    this.#store(this.messages.map((each) => (keys.includes(each.key) ? { ...each, conversation } : each)));
  }

  /** False if another attempt has dealt with it already. @param {Message} message */
  settle(message) {
    this.#store(this.messages.filter(({ key }) => key !== message.key));
    return underWay.delete(message.key);
  }

  /** @param {string | null} conversation */
  draftIn(conversation) {
    return recall("sessionStorage", `draft:${this.#memberKey}:${conversation}`);
  }

  /** @param {string | null} conversation @param {string} text */
  keepDraft(conversation, text) {
    remember("sessionStorage", `draft:${this.#memberKey}:${conversation}`, text);
  }

  /** @param {Waiting[]} messages */
  #store(messages) {
    remember("sessionStorage", `unsent:${this.#memberKey}`, JSON.stringify(messages));
  }
}
