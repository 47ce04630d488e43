// What both custom elements share: their styles, their language, and the member whom the host has signed in.

/** @import { Profile } from "./types.js" */
import { Api, ApiError, backoff, explained, fetchToken } from "./api.js";
import { button, fill, h, note } from "./dom.js";
import { messageOf } from "./format.js";
import { tell } from "./host-events.js";
import { adoptLocale, language, said, t } from "./i18n.js";

const STYLES = [
  "theme",
  "layout",
  "conversations",
  "thread",
  "tables",
  "activity",
  "dialogs",
  "approvals",
  "alerts",
  "uploads",
  "charts",
  "boards",
];

export class MemberElement extends HTMLElement {
  static observedAttributes = ["token-url", "locale", "lang"];
  /** Those that a page may set before this script arrives. */
  properties = ["getToken"];

  #frame = h("div", { class: "frame", hidden: true });
  #styled;
  #isOpen = false;
  /** @type {Api | null} */
  #api = null;
  /** @type {(() => string | Promise<string>) | null} */
  #getToken = null;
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
    return this.#isOpen ? this.#api?.recheck() : this.#start();
  }

  connectedCallback() {
    // A page may have set a property before this script arrived, which hides its setter.
    for (const name of this.properties.filter((each) => Object.hasOwn(this, each))) {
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

  /** @param {string} _name @param {string | null} before @param {string | null} value */
  attributeChangedCallback(_name, before, value) {
    if (before === value) return;
    this.#stop(); // Another address may mean another member, and another language other text.
    this.#start();
  }

  /** Each element draws itself here. @param {HTMLElement} _frame @param {Api} _api @param {Profile} _profile */
  opened(_frame, _api, _profile) {}

  /** And ends here what it began there. */
  closed() {}

  #stop() {
    clearTimeout(this.#retry);
    this.closed();
    this.#isOpen = false;
    this.#api = null;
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
    this.#isOpen = true;
    this.opened(this.#frame, api, profile);
  }

  /** @param {string} message */
  #apologise(message) {
    // Drawn again, it would be read out at each retry.
    if (this.#frame.querySelector(".apology .note")?.textContent === message) return;
    const retry = button(t("Try again"), () => this.#start());
    fill(this.#frame, h("div", { class: "apology", role: "alert" }, note(message, "warn"), retry));
  }
}
