// The custom element. docs/embedding.md describes its attributes, properties and events.

/** @import { Api } from "./api.js" */
/** @import { Data, Profile } from "./types.js" */
import { Chat } from "./chat.js";
import { MemberElement } from "./element.js";
import { BRANDING } from "./views/branding.js";

export class DescantChat extends MemberElement {
  static observedAttributes = [...MemberElement.observedAttributes, "conversation", "context", ...BRANDING];
  properties = ["getToken", "context"];

  /** @type {Chat | null} */
  #chat = null;
  /** @type {Record<string, unknown> | null} */
  #context = null;
  #memberKey = "";
  /** Asked for before the member was known. @type {Parameters<Chat["converse"]> | null} */
  #waiting = null;

  /** @returns {Record<string, unknown> | null} */
  get context() {
    return this.#context;
  }

  /** An object, or its JSON, which is what an attribute holds. @param {unknown} given */
  set context(given) {
    this.#context = null; // A bad one must not leave the last in force.
    const context = typeof given === "string" ? JSON.parse(given || "null") : (given ?? null);
    if (typeof context !== "object" || Array.isArray(context))
      throw new TypeError("`context` must be an object.");
    this.#context = context;
  }

  /** Starts a conversation about something. @param {string} text @param {Data} context @param {boolean} send */
  converse(text, context, send) {
    this.#waiting = this.#chat ? null : [text, context, send];
    this.#chat?.converse(text, context, send);
  }

  /** @param {string} name @param {string | null} before @param {string | null} value */
  attributeChangedCallback(name, before, value) {
    if (before === value) return;
    if (name === "context") this.context = value;
    else if (BRANDING.includes(name)) this.#chat?.redraw();
    else if (name === "conversation") {
      if (this.#chat && this.#chat.conversation.id !== (value || null)) this.#chat.open(value);
    } else super.attributeChangedCallback(name, before, value);
  }

  /** @param {HTMLElement} frame @param {Api} api @param {Profile} profile */
  opened(frame, api, profile) {
    const memberKey = `${profile.tenant.slug}:${profile.email}`;
    // The conversation that the host named was the last member's.
    if (this.#memberKey && this.#memberKey !== memberKey && this.hasAttribute("conversation"))
      this.setAttribute("conversation", "");
    this.#memberKey = memberKey;
    this.#chat = new Chat(this, frame, api, profile);
    if (this.#waiting) this.converse(...this.#waiting);
  }

  closed() {
    this.#chat?.close();
    this.#chat = null;
  }
}

if (!customElements.get("descant-chat")) customElements.define("descant-chat", DescantChat);
