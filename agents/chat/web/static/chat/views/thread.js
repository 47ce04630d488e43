/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */

import { button, fill, h, redraw } from "../dom.js";
import { t } from "../i18n.js";
import { brandingOf } from "./branding.js";
import { NextQuestions, welcome } from "./suggestions.js";
import { TurnView } from "./turn-view.js";

const NEAR_END_PIXELS = 60;

/** The scrolling list of turns. It follows the answer until the reader scrolls away. */
export class Thread {
  /** @type {Map<Turn, TurnView>} */
  #views = new Map();
  /** @type {Set<Turn>} */
  #touched = new Set();
  #following = true;
  #scrolledTo = 0;
  #top = h("div", { class: "top" });
  #turns = h("div");

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
    this.next = new NextQuestions(chat);
    const column = h("div", { class: "column" }, this.#top, this.#turns, this.next.element);
    const attributes = {
      class: "thread",
      "aria-label": t("Messages"),
      tabindex: 0,
      scroll: () => this.#scrolled(),
    };
    this.element = h("section", attributes, column);
    // Also when a chart arrives, or a phone's keyboard opens.
    const observer = new ResizeObserver(() => this.#keepUp());
    observer.observe(column);
    observer.observe(this.element);
  }

  clear() {
    this.#views.clear();
    fill(this.#turns);
    this.followEnd();
  }

  followEnd() {
    this.#following = true;
    this.#scrolledTo = 0;
  }

  /** @param {Turn} turn */
  touch(turn) {
    this.#touched.add(turn);
  }

  draw() {
    const { turns, before, id } = this.chat.conversation;
    const loading = id && this.chat.conversation.state !== "open";
    const empty = !turns.length && !loading;
    redraw(this.#top, [empty && brandingOf(this.chat.host), Boolean(before)], () => [
      empty && welcome(this.chat),
      before && button(t("Show earlier messages"), () => this.#showEarlier(), "quiet"),
    ]);
    for (const [turn, view] of this.#views) {
      if (turns.includes(turn)) continue;
      view.element.remove();
      this.#views.delete(turn);
    }
    turns.forEach((turn, at) => {
      let view = this.#views.get(turn);
      if (!view) {
        view = new TurnView(this.chat, turn);
        this.#views.set(turn, view);
        this.#turns.insertBefore(view.element, this.#turns.children[at] ?? null);
        view.draw();
      } else if (this.#touched.has(turn)) view.draw();
      view.drawUploads();
      view.drawByline();
    });
    this.next.draw(turns.at(-1));
    this.#touched.clear();
    this.#keepUp();
  }

  async #showEarlier() {
    const anchor = this.#turns.firstElementChild;
    this.#following = false;
    await this.chat.attempt(() => this.chat.conversation.loadEarlier());
    const was = anchor?.getBoundingClientRect().top ?? 0;
    this.draw();
    this.element.scrollTop += (anchor?.getBoundingClientRect().top ?? 0) - was;
  }

  /** Only a move upwards is the reader's doing: content that grows also leaves the end out of sight. */
  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    if (scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS) this.#following = true;
    else if (scrollTop < this.#scrolledTo) this.#following = false;
    this.#scrolledTo = scrollTop;
  }

  #keepUp() {
    if (this.#following && this.#views.size) this.element.scrollTop = this.element.scrollHeight;
  }
}
