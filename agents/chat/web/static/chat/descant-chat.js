// The custom element. docs/embedding.md describes its attributes, properties and events.

/** @import { Profile } from "./types.js" */
import { Api, ApiError, backoff, explained, fetchToken } from "./api.js";
import { Chat } from "./chat.js";
import { button, fill, h, note } from "./dom.js";
import { messageOf } from "./format.js";
import { tell } from "./host-events.js";
import { adoptLocale, language, said, t } from "./i18n.js";
import { BRANDING } from "./views/branding.js";

const STYLES = [
  "theme",
  "layout",
  "conversations",
  "thread",
  "tables",
  "activity",
  "dialogs",
  "approvals",
  "uploads",
];

export class DescantChat extends HTMLElement {
  static observedAttributes = ["token-url", "conversation", "context", "locale", "lang", ...BRANDING];

  #frame = h("div", { class: "frame", hidden: true });
  #styled;
  /** @type {Chat | null} */
  #chat = null;
  /** @type {Api | null} */
  #api = null;
  /** @type {(() => string | Promise<string>) | null} */
  #getToken = null;
  /** @type {Record<string, unknown> | null} */
  #context = null;
  #memberKey = "";
  #starting = 0;
  #retry = 0;
  /** Somebody may have signed in or out in another tab. */
  #returned = () => this.refresh();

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
  }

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

  get getToken() {
    return this.#getToken;
  }

  /** Setting it again restarts nothing, since React passes a new function at each render. */
  set getToken(getToken) {
    this.#getToken = getToken;
    this.#start();
  }

  /** Asks the host who is signed in, and starts afresh if that has changed. */
  refresh() {
    return this.#chat ? this.#api?.recheck() : this.#start();
  }

  connectedCallback() {
    // A page may have set a property before this script arrived, which hides its setter.
    for (const name of ["getToken", "context"].filter((each) => Object.hasOwn(this, each))) {
      const value = Reflect.get(this, name);
      Reflect.deleteProperty(this, name);
      Reflect.set(this, name, value);
    }
    for (const type of ["focus", "online"]) addEventListener(type, this.#returned);
    this.#start();
  }

  disconnectedCallback() {
    for (const type of ["focus", "online"]) removeEventListener(type, this.#returned);
    this.#stop();
  }

  /** @param {string} name @param {string | null} before @param {string | null} value */
  attributeChangedCallback(name, before, value) {
    if (before === value) return;
    if (name === "context") this.context = value;
    else if (BRANDING.includes(name)) this.#chat?.redraw();
    else if (name === "conversation") {
      if (this.#chat && this.#chat.conversation.id !== (value || null)) this.#chat.open(value);
    } else {
      this.#stop(); // Another address may mean another member, and another language other text.
      this.#start();
    }
  }

  #stop() {
    clearTimeout(this.#retry);
    this.#chat?.close();
    this.#chat = this.#api = null;
  }

  async #start(failures = 0) {
    // Attributes and properties that are set together bring one start.
    const attempt = ++this.#starting;
    await null;
    const url = this.getAttribute("token-url");
    if (attempt !== this.#starting || this.#api || !this.isConnected || !(this.#getToken || url)) return;
    clearTimeout(this.#retry);
    const api = new Api(() => (this.#getToken ? this.#getToken() : fetchToken(url ?? "")));
    this.#api = api;
    const worded = adoptLocale(this);
    const [profile] = await Promise.allSettled([api.get("profile"), worded, this.#styled]);
    const error = profile.status === "rejected" && (await explained(profile.reason));
    if (this.#api !== api) return;
    Object.assign(this.#frame, { hidden: false, lang: language() });
    if (profile.status === "fulfilled") return this.#open(api, profile.value);
    this.#api = null;
    this.#apologise(said(messageOf(error)));
    if (error instanceof ApiError && error.passing)
      this.#retry = window.setTimeout(() => this.#start(failures + 1), backoff(failures + 2));
  }

  /** @param {Api} api @param {Profile} profile */
  #open(api, profile) {
    api.bindTo(profile, (state) => {
      if (this.#api !== api) return;
      this.#stop();
      if (state === "changed") this.#start();
      else this.#apologise(t("You have been signed out. Sign in again to carry on."));
      tell(this, "session", { state });
    });
    const memberKey = `${profile.tenant.slug}:${profile.email}`;
    // The conversation that the host named was the last member's.
    if (this.#memberKey && this.#memberKey !== memberKey && this.hasAttribute("conversation"))
      this.setAttribute("conversation", "");
    this.#memberKey = memberKey;
    this.#chat = new Chat(this, this.#frame, api, profile);
  }

  /** @param {string} message */
  #apologise(message) {
    // Drawn again, it would be read out at each retry.
    if (this.#frame.querySelector(".apology .note")?.textContent === message) return;
    const retry = button(t("Try again"), () => this.#start());
    fill(this.#frame, h("div", { class: "apology", role: "alert" }, note(message, "warn"), retry));
  }
}

if (!customElements.get("descant-chat")) customElements.define("descant-chat", DescantChat);
