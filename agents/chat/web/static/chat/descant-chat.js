// The custom element. docs/embedding.md describes its attributes, properties and events.

import { Api, fetchToken } from "./api.js";
import { Chat } from "./chat.js";
import { button, fill, h, note } from "./dom.js";
import { messageOf } from "./format.js";

const STYLES = ["theme", "layout", "thread", "tables", "activity", "dialogs", "approvals", "uploads"];

export class DescantChat extends HTMLElement {
  static observedAttributes = ["token-url", "conversation"];

  #frame = h("div", { class: "frame", hidden: true });
  #styled;
  /** @type {Chat | null} */
  #chat = null;
  /** @type {Api | null} */
  #api = null;
  /** @type {(() => string | Promise<string>) | null} */
  #getToken = null;

  constructor() {
    super();
    const links = STYLES.map((name) =>
      h("link", { rel: "stylesheet", href: new URL(`styles/${name}.css`, import.meta.url) }),
    );
    this.#styled = Promise.all(
      links.map(
        (link) => new Promise((resolve) => Object.assign(link, { onload: resolve, onerror: resolve })),
      ),
    );
    this.attachShadow({ mode: "open" }).append(...links, this.#frame);
    // A page may have set the property before this script arrived, which hides the setter.
    if (Object.hasOwn(this, "getToken")) {
      this.#getToken = this.getToken;
      Reflect.deleteProperty(this, "getToken");
    }
  }

  get getToken() {
    return this.#getToken;
  }

  /** Setting it again restarts nothing, since React passes a new function at each render. */
  set getToken(getToken) {
    this.#getToken = getToken;
    this.#start();
  }

  connectedCallback() {
    this.#start();
  }

  disconnectedCallback() {
    this.#chat?.close();
    this.#chat = this.#api = null;
  }

  /** @param {string} name @param {string | null} before @param {string | null} value */
  attributeChangedCallback(name, before, value) {
    if (before === value) return;
    if (name === "conversation") {
      if (this.#chat && this.#chat.conversation.id !== (value || null)) this.#chat.open(value);
    } else {
      this.disconnectedCallback(); // Another address may mean another member.
      this.#start();
    }
  }

  async #start() {
    const url = this.getAttribute("token-url");
    if (this.#api || !this.isConnected || !(this.#getToken || url)) return;
    const api = new Api(() => (this.#getToken ? this.#getToken() : fetchToken(url ?? "")));
    this.#api = api;
    const [profile] = await Promise.allSettled([api.get("profile"), this.#styled]);
    if (this.#api !== api) return;
    this.#frame.hidden = false;
    if (profile.status === "fulfilled") {
      this.#chat = new Chat(this, this.#frame, api, profile.value);
      return;
    }
    this.#api = null;
    const retry = button("Try again", () => this.#start());
    fill(
      this.#frame,
      h("div", { class: "welcome", role: "alert" }, note(messageOf(profile.reason), "bad"), retry),
    );
  }
}

if (!customElements.get("descant-chat")) customElements.define("descant-chat", DescantChat);
