/** @import { Chat } from "../chat.js" */
import { button, fill, h, icon, iconButton, redraw } from "../dom.js";
import { messageOf, moment } from "../format.js";
import { locale, plural, t } from "../i18n.js";
import { confirm, Dialog } from "./dialog.js";

const PAGE = 50;
const TYPING_MS = 200;
/** For what schedules and other devices begin. Other tabs say so themselves. */
const POLL_MS = 60_000;
const TITLE_CHARS = 120;

/** @typedef {{id: string, title: string | null, active_at: string, count: number}} Row */
/** @typedef {{rows: Row[], more: boolean}} Listing */

/** The member's conversations, by day, with each schedule's runs folded into one. */
export class ConversationList {
  /** @type {Listing} */
  #listing = { rows: [], more: false };
  #pages = 1;
  /** The schedule whose runs are shown, by one of them. @type {Listing & {like: string, pages: number} | null} */
  #unfolded = null;
  /** @type {Map<string, string | null>} */
  #titles = new Map();
  /** @type {string | undefined} */
  newest;
  #problem = "";
  #requests = 0;
  #typing = 0;
  #closed = new AbortController();
  #poll = () => document.hidden || this.refresh();
  #timer = window.setInterval(this.#poll, POLL_MS);
  #otherTabs = new BroadcastChannel("descant:conversations");
  #search = h("input", { type: "search", maxlength: 200, placeholder: t("Search") });
  #list = h("div", { class: "conversations" });
  #status = h("p", { class: "hint", role: "status" });

  /** @param {Chat} chat @param {(id: string) => void} open */
  constructor(chat, open) {
    this.chat = chat;
    this.open = open;
    this.#search.ariaLabel = t("Search conversations");
    this.#search.addEventListener("input", () => {
      [this.#pages, this.#unfolded] = [1, null];
      clearTimeout(this.#typing);
      this.#typing = window.setTimeout(() => this.refresh(), TYPING_MS);
    });
    this.elements = [h("label", { class: "search" }, icon("search"), this.#search), this.#status, this.#list];
    this.#otherTabs.onmessage = this.#poll;
    const { signal } = this.#closed;
    document.addEventListener("visibilitychange", this.#poll, { signal });
    addEventListener("online", this.#poll, { signal });
  }

  close() {
    clearInterval(this.#timer);
    this.#otherTabs.close();
    this.#closed.abort();
  }

  /** @param {string | null} id */
  titleOf(id) {
    return this.#titles.get(id ?? "");
  }

  /** After a change that was made here. */
  changed() {
    if (this.#closed.signal.aborted) return;
    this.#otherTabs.postMessage("");
    return this.refresh();
  }

  async refresh() {
    const request = ++this.#requests;
    const [words, unfolded] = [this.#search.value.trim(), this.#unfolded];
    try {
      const [listing, runs] = await Promise.all([
        this.#load({ q: words, fold: "true" }, this.#pages),
        unfolded && this.#load({ q: words, like: unfolded.like }, unfolded.pages),
      ]);
      if (request !== this.#requests) return;
      this.#listing = listing;
      if (unfolded) Object.assign(unfolded, runs);
      if (!words) this.newest = listing.rows.at(0)?.id;
      this.#problem = words && !listing.rows.length ? t("No conversation matches.") : "";
    } catch (error) {
      // A list that is only a little old is better than a complaint.
      if (words || !this.#listing.rows.length) this.#problem = messageOf(error);
    }
    this.chat.redraw();
  }

  /** @param {Record<string, string>} filter @param {number} pages @returns {Promise<Listing>} */
  async #load(filter, pages) {
    const paths = [...Array(pages).keys()].map(
      (page) => `conversations?${new URLSearchParams(filter)}&limit=${PAGE}&offset=${page * PAGE}`,
    );
    /** @type {Row[]} */
    const rows = (await Promise.all(paths.map((path) => this.chat.api.get(path)))).flatMap(
      (page) => page.results,
    );
    for (const { id, title } of rows) this.#titles.set(id, title);
    return { rows, more: rows.length === pages * PAGE };
  }

  draw() {
    fill(this.#status, this.#problem);
    const focused = this.#list.querySelector(":focus")?.getAttribute("data-control");
    const { rows, more } = this.#listing;
    redraw(this.#list, [this.#listing, this.#unfolded, new Date().toDateString()], () => {
      const named = rows.filter((row) => row.title);
      const sections = [...new Set(named.map(sectionOf))].flatMap((section) => [
        h("h3", {}, section),
        h("ul", {}, ...named.filter((row) => sectionOf(row) === section).map((row) => this.#entry(row))),
      ]);
      return [...sections, more && this.#older(() => this.#pages++)];
    });
    for (const each of this.#list.querySelectorAll("button")) {
      if (focused && each.dataset.control === focused) each.focus({ preventScroll: true });
      if (each.dataset.id) each.ariaCurrent = String(each.dataset.id === this.chat.conversation.id);
    }
  }

  /** @param {() => unknown} lengthen */
  #older(lengthen) {
    const show = () => {
      lengthen();
      this.refresh();
    };
    return button(t("Show older"), show, "quiet");
  }

  /** @param {Row} row */
  #entry(row) {
    if (row.count === 1) return this.#item(row, String(row.title), whenOf(row));
    const unfolded = this.#unfolded;
    const isOpen = Boolean(unfolded && [unfolded.like, unfolded.rows[0]?.id].includes(row.id));
    /** @param {MouseEvent} event */
    const click = (event) => {
      if (event.detail > 1) return;
      this.#unfolded = isOpen ? null : { like: row.id, pages: 1, rows: [], more: false };
      this.refresh();
    };
    const about = `${plural(row.count, "{count} scheduled answer", "{count} scheduled answers")} · ${whenOf(row)}`;
    const attributes = {
      type: "button",
      class: "entry",
      "aria-expanded": String(isOpen),
      title: row.title,
      click,
    };
    const toggle = h("button", attributes, lines(String(row.title), about), icon("chevron"));
    toggle.dataset.control = `fold ${row.id}`;
    const runs = isOpen &&
      unfolded && [
        h("ul", {}, ...unfolded.rows.map((run) => this.#item(run, moment(run.active_at)))),
        unfolded.more && this.#older(() => unfolded.pages++),
      ];
    return h("li", { class: "folded" }, toggle, ...(runs || []));
  }

  /** @param {Row} row @param {string} label @param {string} [about] */
  #item({ id, title: name }, label, about) {
    const title = String(name);
    const attributes = { type: "button", class: "entry", "data-id": id, title, click: () => this.open(id) };
    const controls = [
      h("button", attributes, lines(label, about)),
      iconButton("pencil", t("Rename “{title}”", { title }), () => this.#rename(id, title)),
      iconButton("trash", t("Delete “{title}”", { title }), () => this.#delete(id, title)),
    ];
    for (const [at, control] of controls.entries()) control.dataset.control = `${at} ${id}`;
    return h("li", { class: "row" }, ...controls);
  }

  /** @param {string} id @param {string} title */
  #rename(id, title) {
    const dialog = new Dialog(this.chat, t("Rename this conversation"));
    const input = h("input", { value: title, maxlength: TITLE_CHARS, dir: "auto" });
    const save = () =>
      dialog.finish(async () => {
        await this.chat.api.call("PATCH", `conversations/${id}`, { title: input.value });
        this.changed();
      });
    input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      save();
    });
    dialog.show(h("label", { class: "field" }, t("Name"), input));
    dialog.offer(button(t("Save"), save, "primary"));
    input.focus();
    input.select();
  }

  /** @param {string} id @param {string} title */
  #delete(id, title) {
    const { chat } = this;
    const text = t("“{title}” will go, with its files.", { title });
    confirm(chat, t("Delete this conversation?"), text, t("Delete"), async () => {
      await chat.delete(id);
      if (this.#unfolded?.like === id) {
        const other = this.#unfolded.rows.find((run) => run.id !== id);
        this.#unfolded = other ? { ...this.#unfolded, like: other.id } : null;
      }
      await this.changed();
    });
  }
}

/** @param {string} label @param {string} [about] */
function lines(label, about) {
  return h("span", { class: "lines" }, h("span", { dir: "auto" }, label), about && h("small", {}, about));
}

/** In calendar days, where the browser is. @param {Row} row */
function ageOf(row) {
  const midnight = (/** @type {Date} */ date) => date.setHours(0, 0, 0, 0);
  return Math.round((midnight(new Date()) - midnight(new Date(row.active_at))) / 86_400_000);
}

/** @param {Row} row */
function sectionOf(row) {
  const age = ageOf(row);
  if (age < 2) return age < 1 ? t("Today") : t("Yesterday");
  if (age < 8) return t("Previous 7 days");
  return new Date(row.active_at).toLocaleDateString(locale(), { month: "long", year: "numeric" });
}

/** @param {Row} row */
function whenOf(row) {
  const when = new Date(row.active_at);
  const time = when.toLocaleTimeString(locale(), { timeStyle: "short" });
  return ageOf(row) < 2
    ? time
    : `${when.toLocaleDateString(locale(), { day: "numeric", month: "short" })}, ${time}`;
}
