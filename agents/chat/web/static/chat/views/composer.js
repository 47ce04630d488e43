/** @import { Chat } from "../chat.js" */

import { button, fill, h, icon, iconButton, redraw } from "../dom.js";
import { plural, t } from "../i18n.js";
import { mayApprove } from "./approval-wording.js";
import { Attachments } from "./attachments.js";

export class Composer {
  #input = h("textarea", { rows: 1, "aria-label": t("Message"), dir: "auto" });
  #send = h("button", { class: "icon primary", "aria-label": t("Send"), title: t("Send") }, icon("send"));
  #stop = iconButton("stop", t("Stop"), () => this.#cancel());
  #excess = h("p", { class: "hint", role: "status" });
  #caution = h("div", { role: "status" });
  #attachments;
  /** The conversation that the draft is kept under. @type {string | null} */
  #kept = null;

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
    this.#stop.classList.add("stop");
    this.#attachments = new Attachments(chat, () => this.draw());
    const row = h(
      "div",
      { class: "row" },
      ...this.#attachments.controls,
      this.#input,
      this.#stop,
      this.#send,
    );
    this.element = h(
      "form",
      { class: "composer" },
      this.#caution,
      this.#attachments.element,
      row,
      this.#excess,
    );
    this.#attachments.acceptDropsOn(this.element);
    this.#input.addEventListener("input", () => this.#edited());
    this.#input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing) this.#submit(event);
    });
    this.element.addEventListener("submit", (event) => this.#submit(event));
  }

  get text() {
    return this.#input.value.trim();
  }

  /** Not on a touch screen, where the keyboard would cover the answer. */
  focus() {
    (matchMedia("(pointer: coarse)").matches ? this.chat.thread.element : this.#input).focus();
  }

  /** Each conversation has a box of its own. */
  showDraft() {
    this.#kept = this.chat.conversation.id;
    this.#input.value = this.chat.unsent.draftIn(this.#kept);
    this.clearFiles();
  }

  /** Gives back a message that could not be sent. @param {string} text @param {string | null} conversation */
  restore(text, conversation) {
    const { unsent } = this.chat;
    const isOpen = conversation === this.chat.conversation.id;
    const draft = [text, isOpen ? this.text : unsent.draftIn(conversation)].filter(Boolean).join("\n");
    if (isOpen) this.#set(draft);
    else unsent.keepDraft(conversation, draft);
  }

  /** @param {string} text */
  #set(text) {
    this.#input.value = text;
    this.#edited();
  }

  clearFiles() {
    this.#attachments.clear();
  }

  draw() {
    if (this.#kept !== this.chat.conversation.id) this.#keep();
    const name = this.chat.host.getAttribute("assistant-name");
    this.#input.placeholder = name ? t("Ask {name}…", { name }) : t("Ask a question…");
    const excess = [...this.text].length - this.chat.profile.limits.message_chars;
    fill(
      this.#excess,
      excess > 0 &&
        plural(excess, "That is {count} character too long.", "That is {count} characters too long."),
    );
    this.#attachments.draw();
    const pending = this.chat.conversation.active?.pending ?? [];
    const withdraws = Boolean(this.text) && pending.some((each) => mayApprove(each, this.chat.profile));
    redraw(this.#caution, withdraws, () => [withdraws && this.#cautionNote()]);
    this.#stop.hidden = !this.chat.conversation.active;
    this.#send.disabled = !this.text || excess > 0 || this.#attachments.busy;
  }

  #cautionNote() {
    const elsewhere = () => {
      const { text } = this;
      this.#set("");
      this.chat.open(null);
      this.restore(text, null);
      this.focus();
    };
    const text = `${t("Sending this withdraws the request that is waiting above.")} `;
    return h(
      "p",
      { class: "note warn" },
      text,
      button(t("Keep it, and ask in a new conversation"), elsewhere, "link"),
    );
  }

  /** A new conversation gets its id while the member may be typing, and the draft goes with it. */
  #keep() {
    const { unsent, conversation } = this.chat;
    unsent.keepDraft(this.#kept, "");
    this.#kept = conversation.id;
    unsent.keepDraft(this.#kept, this.#input.value);
  }

  #edited() {
    this.#keep();
    this.draw();
  }

  /** @param {Event} event */
  #submit(event) {
    event.preventDefault();
    if (this.#send.disabled) return;
    const { text } = this;
    this.#set("");
    this.chat.ask(text);
  }

  #cancel() {
    const { conversation } = this.chat;
    const turn = conversation.active;
    if (turn) this.chat.attempt(() => conversation.cancel(turn));
    this.focus();
  }
}
