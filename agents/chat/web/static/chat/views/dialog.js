/** @import { Child } from "../dom.js" */

import { button, fill, h, iconButton, note } from "../dom.js";
import { messageOf } from "../format.js";
import { t } from "../i18n.js";

/** A modal dialog. The browser keeps focus inside it, closes it on Escape, and gives focus back. */
export class Dialog {
  #body = h("div", { class: "body", tabindex: 0 }, h("p", { class: "hint" }, t("Loading…")));
  #problem = h("div", { role: "alert" });
  #footer = h("footer");
  #busy = false;

  /** @param {{frame: HTMLElement}} chat @param {string} title @param {string} [kind] */
  constructor(chat, title, kind = "") {
    // Focus starts on the title, so that a stray Enter decides nothing.
    const heading = h("h2", { tabindex: -1, autofocus: true }, title);
    const header = h(
      "header",
      {},
      heading,
      iconButton("close", t("Close"), () => this.element.close()),
    );
    /** @type {HTMLDialogElement} */
    this.element = h(
      "dialog",
      { class: kind, "aria-label": title },
      header,
      this.#body,
      this.#problem,
      this.#footer,
    );
    this.element.addEventListener("close", () => this.element.remove());
    // The second click of a double click, whose first opened this or closed what lay over it, is not meant for it.
    const ignoreSecond = (/** @type {MouseEvent} */ event) => event.detail > 1 && event.stopPropagation();
    this.#footer.addEventListener("click", ignoreSecond, { capture: true });
    chat.frame.append(this.element);
    this.element.showModal();
  }

  /** @param {...Child} children */
  show(...children) {
    fill(this.#body, ...children);
    // What had the focus may just have gone.
    if (!this.element.matches(":focus-within")) this.#body.focus();
  }

  /** @param {...Child} buttons */
  offer(...buttons) {
    fill(this.#footer, ...buttons);
  }

  /** One action at a time, with its failure shown in place. @param {() => Promise<unknown>} action */
  async attempt(action) {
    if (this.#busy) return false;
    this.#busy = true;
    fill(this.#problem);
    try {
      await action();
      return true;
    } catch (error) {
      fill(this.#problem, note(messageOf(error), "bad"));
      return false;
    } finally {
      this.#busy = false;
    }
  }

  /** Closes if the action works. @param {() => Promise<unknown>} action */
  async finish(action) {
    if (await this.attempt(action)) this.element.close();
  }
}

/**
 * @param {{frame: HTMLElement}} chat @param {string} title @param {string} text @param {string} verb
 * @param {() => Promise<unknown>} action
 */
export function confirm(chat, title, text, verb, action) {
  const dialog = new Dialog(chat, title);
  dialog.show(h("p", {}, text));
  dialog.offer(
    button(t("Keep it"), () => dialog.element.close()),
    button(verb, () => dialog.finish(action), "danger"),
  );
}

/** A row of a list. @param {Child} title @param {string} detail @param {...Child} actions */
export function item(title, detail, ...actions) {
  const text = h("div", {}, h("p", {}, title), h("p", { class: "hint" }, detail));
  return h("li", {}, text, h("div", { class: "actions" }, ...actions));
}

/** @param {HTMLElement[]} items @param {string} otherwise */
export function listOf(items, otherwise) {
  return items.length ? h("ul", { class: "items" }, ...items) : h("p", { class: "hint" }, otherwise);
}
