/** @import { Chat } from "../chat.js" */
import { showBoards } from "../boards/list.js";
import { h, icon, iconButton, redraw } from "../dom.js";
import { t } from "../i18n.js";
import { showAlerts } from "./alerts.js";
import { avatar, brandingOf } from "./branding.js";
import { ConversationList } from "./conversation-list.js";
import { showFiles } from "./files.js";
import { showMemory } from "./memory.js";
import { showSchedules } from "./schedules.js";

export class Sidebar {
  #brand = h("div", { class: "brand" });

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
    this.list = new ConversationList(chat, (id) => this.#open(id));
    /** @param {Parameters<typeof icon>[0]} name @param {string} label @param {() => unknown} click */
    const entry = (name, label, click) =>
      h("button", { type: "button", class: "entry", click }, icon(name), label);
    this.element = h(
      "nav",
      { class: "side menu", "aria-label": t("Conversations"), tabindex: -1 },
      h(
        "header",
        {},
        this.#brand,
        iconButton("close", t("Close conversations"), () => chat.panels.hide("menu")),
      ),
      entry("plus", t("New conversation"), () => this.#open(null)),
      ...this.list.elements,
      h(
        "div",
        { class: "places" },
        chat.inbox.entry,
        entry("board", t("Boards"), () => showBoards(chat)),
        entry("clock", t("Schedules"), () => showSchedules(chat)),
        entry("bell", t("Alerts"), () => showAlerts(chat)),
        entry("book", t("Memory"), () => showMemory(chat)),
        entry("file", t("Files"), () => showFiles(chat)),
      ),
      h("slot", { name: "account" }),
    );
  }

  refresh() {
    return this.list.refresh();
  }

  draw() {
    const { host, profile } = this.chat;
    redraw(this.#brand, brandingOf(host), () => [
      host.hasAttribute("logo") && avatar(host),
      h("h2", {}, host.getAttribute("heading") ?? profile.tenant.name),
    ]);
    this.list.draw();
  }

  /** @param {string | null} id */
  #open(id) {
    this.chat.panels.dismiss();
    this.chat.open(id);
    this.chat.composer.focus();
  }
}
