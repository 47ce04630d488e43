/** @import { Chat } from "../chat.js" */
import { button, fill, h, icon, iconButton, redraw } from "../dom.js";
import { counted } from "../format.js";
import { recall, remember } from "../stored.js";
import { mayApprove } from "./approval-wording.js";
import { Attachments } from "./attachments.js";

export class Composer {
  #input = h("textarea", { rows: 1, "aria-label": "Message", placeholder: "Ask a question…", dir: "auto" });
  #send = h("button", { class: "icon primary", "aria-label": "Send", title: "Send" }, icon("send"));
  #stop = iconButton("stop", "Stop", () => this.#cancel());
  #excess = h("p", { class: "hint", role: "status" });
  #caution = h("div", { role: "status" });
  #attachments;

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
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
    this.#input.value = recall("sessionStorage", `draft:${chat.memberKey}`);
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

  /** Gives back a message that could not be sent. @param {string} text */
  restore(text) {
    this.#input.value = [text, this.text].filter(Boolean).join("\n");
    this.#edited();
  }

  clearFiles() {
    this.#attachments.clear();
  }

  draw() {
    const excess = [...this.text].length - this.chat.profile.limits.message_chars;
    fill(this.#excess, excess > 0 && `That is ${counted(excess, "character")} too long.`);
    this.#attachments.draw();
    const pending = this.chat.conversation.active?.pending ?? [];
    const withdraws = Boolean(this.text) && pending.some((each) => mayApprove(each, this.chat.profile));
    redraw(this.#caution, withdraws, () => [withdraws && this.#cautionNote()]);
    this.#stop.hidden = !this.chat.conversation.active;
    this.#send.disabled = !this.text || excess > 0 || this.#attachments.busy;
  }

  #cautionNote() {
    const elsewhere = () => {
      this.chat.open(null);
      this.focus();
    };
    const text = "Sending this withdraws the request that is waiting above. ";
    return h(
      "p",
      { class: "note warn" },
      text,
      button("Keep it, and ask in a new conversation", elsewhere, "link"),
    );
  }

  #edited() {
    remember("sessionStorage", `draft:${this.chat.memberKey}`, this.#input.value);
    this.draw();
  }

  /** @param {Event} event */
  #submit(event) {
    event.preventDefault();
    if (this.#send.disabled) return;
    const { text } = this;
    this.#input.value = "";
    this.#edited();
    this.chat.ask(text);
  }

  #cancel() {
    const { conversation } = this.chat;
    const turn = conversation.active;
    if (turn) this.chat.attempt(() => conversation.cancel(turn));
    this.focus();
  }
}
