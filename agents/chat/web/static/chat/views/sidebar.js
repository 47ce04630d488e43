/** @import { Chat } from "../chat.js" */
import { button, h, icon, iconButton, redraw } from "../dom.js";
import { confirm } from "./dialog.js";
import { showFiles } from "./files.js";
import { showMemory } from "./memory.js";
import { showSchedules } from "./schedules.js";

const PAGE = 50;

/** @typedef {{id: string, title: string | null}} Row */

export class Sidebar {
  /** @type {Row[]} */
  #rows = [];
  #more = false;
  #list = h("ul", { class: "conversations" });

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
    /** @param {Parameters<typeof icon>[0]} name @param {string} label @param {() => unknown} click */
    const entry = (name, label, click) =>
      h("button", { type: "button", class: "entry", click }, icon(name), label);
    this.element = h(
      "nav",
      { class: "side menu", "aria-label": "Conversations", tabindex: -1 },
      h(
        "header",
        {},
        h("h2", {}, chat.host.getAttribute("heading") ?? chat.profile.tenant.name),
        iconButton("close", "Close conversations", () => chat.panels.hide("menu")),
      ),
      entry("plus", "New conversation", () => this.#open(null)),
      this.#list,
      chat.inbox.entry,
      entry("clock", "Schedules", () => showSchedules(chat)),
      entry("book", "Memory", () => showMemory(chat)),
      entry("file", "Files", () => showFiles(chat)),
      h("slot", { name: "account" }),
    );
  }

  get newest() {
    return this.#rows.at(0)?.id;
  }

  /** @param {string | null} id */
  titleOf(id) {
    return this.#rows.find((row) => row.id === id)?.title;
  }

  refresh(offset = 0) {
    return this.chat.attempt(async () => {
      const { results } = await this.chat.api.get(`conversations?limit=${PAGE}&offset=${offset}`);
      this.#rows = [...this.#rows.slice(0, offset), ...results];
      this.#more = results.length === PAGE;
      this.draw();
      this.chat.stayPresent();
    });
  }

  draw() {
    redraw(this.#list, [this.#rows, this.#more], () => [
      ...this.#rows.map((row) => row.title && this.#item(row.id, row.title)),
      this.#more &&
        h(
          "li",
          {},
          button("Show older", () => this.refresh(this.#rows.length), "quiet"),
        ),
    ]);
    for (const entry of this.#list.querySelectorAll("[data-id]")) {
      entry.setAttribute("aria-current", String(entry.getAttribute("data-id") === this.chat.conversation.id));
    }
  }

  /** @param {string} id @param {string} title */
  #item(id, title) {
    const open = { type: "button", class: "entry", "data-id": id, title, click: () => this.#open(id) };
    const remove = iconButton("trash", `Delete “${title}”`, () =>
      confirm(
        this.chat,
        "Delete this conversation?",
        `“${title}” will go, with its files.`,
        "Delete",
        async () => {
          await this.chat.api.call("DELETE", `conversations/${id}`);
          if (this.chat.conversation.id === id) this.chat.open(null);
          await this.refresh();
        },
      ),
    );
    return h("li", {}, h("button", open, h("span", {}, title)), remove);
  }

  /** @param {string | null} id */
  #open(id) {
    this.chat.panels.dismiss();
    this.chat.open(id);
    this.chat.composer.focus();
  }
}
