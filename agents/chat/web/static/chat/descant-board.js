// One board, as a custom element. docs/boards.md describes its attributes and events.

/** @import { Api } from "./api.js" */
/** @import { Place } from "./boards/types.js" */
/** @import { Data, Profile } from "./types.js" */
import { BoardView } from "./boards/board.js";
import { DescantChat } from "./descant-chat.js";
import { fill } from "./dom.js";
import { MemberElement } from "./element.js";
import { locale, t } from "./i18n.js";
import { BRANDING } from "./views/branding.js";
import { Dialog } from "./views/dialog.js";

export class DescantBoard extends MemberElement {
  static observedAttributes = [...MemberElement.observedAttributes, "board", "readonly"];

  /** @type {Place | null} */
  #place = null;
  /** @type {BoardView | null} */
  #view = null;

  /** @param {HTMLElement} frame @param {Api} api @param {Profile} profile */
  opened(frame, api, profile) {
    this.#place = { frame, api, profile, converse: (...question) => this.#converse(...question) };
    const id = this.getAttribute("board");
    const readOnly = this.hasAttribute("readonly");
    this.#view = id ? new BoardView(this.#place, id, { readOnly, changed: () => this.#view?.load() }) : null;
    fill(frame, this.#view?.element);
  }

  closed() {
    this.#view?.close();
    if (this.#place) fill(this.#place.frame);
    this.#view = this.#place = null;
  }

  /** In a chat over the board, unless the host takes the question to its own. @param {string} text @param {Data} context @param {boolean} send */
  #converse(text, context, send) {
    const event = new CustomEvent("descant-ask", {
      detail: { text, context, send },
      bubbles: true,
      cancelable: true,
    });
    if (!this.#place || !this.dispatchEvent(event)) return;
    const chat = new DescantChat();
    for (const name of ["token-url", "theme", ...BRANDING].filter((each) => this.hasAttribute(each)))
      chat.setAttribute(name, String(this.getAttribute(name)));
    chat.setAttribute("locale", locale());
    chat.setAttribute("conversation", "");
    chat.getToken = this.getToken;
    chat.converse(text, context, send);
    new Dialog(this.#place, t("Ask about this"), "talk").show(chat);
  }
}

if (!customElements.get("descant-board")) customElements.define("descant-board", DescantBoard);
