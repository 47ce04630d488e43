/** @import { Chat } from "../chat.js" */
/** @import { Approval } from "../types.js" */

import { button, fill, h, icon } from "../dom.js";
import { tell } from "../host-events.js";
import { plural, t } from "../i18n.js";
import { recall, remember } from "../stored.js";
import { askedBy, openApproval } from "./approval.js";
import { gist, mayApprove, standing } from "./approval-wording.js";
import { Dialog, item, listOf } from "./dialog.js";

const POLL_MS = 15_000;
const UNDER_WAY_MS = 2000;
const PAGE = 50;
const RECENT = 10;

/** @param {Approval} approval */
const isUnderWay = ({ status, outcome }) => status === "approved" && (outcome ?? "started") === "started";

/** What waits for the member's decision, from any conversation and anybody whom they cover. */
export class Inbox {
  #count = 0;
  #timer = window.setInterval(() => this.#poll(), POLL_MS);
  #poll = () => document.hidden || this.refresh();
  /** Reloads the list while it is open. @type {(() => unknown) | null} */
  #reload = null;
  #badges = [h("span", { class: "count" }), h("span", { class: "count" })];

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
    const click = () => this.#show();
    this.entry = h(
      "button",
      { type: "button", class: "entry", click },
      icon("inbox"),
      t("Approvals"),
      this.#badges[0],
    );
    /** For the header, since the sidebar may be folded away. */
    this.alert = h(
      "button",
      { type: "button", class: "icon inbox", hidden: true, click },
      icon("inbox"),
      this.#badges[1],
    );
    document.addEventListener("visibilitychange", this.#poll);
  }

  close() {
    clearInterval(this.#timer);
    document.removeEventListener("visibilitychange", this.#poll);
  }

  /** A failure is left to the next try. */
  async refresh() {
    const { count } = await this.chat.api.get("approvals/waiting").catch(() => ({ count: this.#count }));
    if (count === this.#count) return;
    this.#count = count;
    for (const badge of this.#badges) fill(badge, count > 0 && (count > 99 ? "99+" : String(count)));
    this.alert.hidden = !count;
    this.alert.ariaLabel = this.alert.title = plural(
      count,
      "{count} waiting for your decision",
      "{count} waiting for your decision",
    );
    this.#reload?.();
    tell(this.chat.host, "approvals", { count });
  }

  /** An emailed link names an approval in the page's address. A reload doesn't open it again. */
  openLinked() {
    const id = new URLSearchParams(location.search).get("descant-approval") ?? "";
    if (!/^[0-9a-f-]{36}$/.test(id) || recall("sessionStorage", `linked:${this.chat.memberKey}`) === id)
      return;
    remember("sessionStorage", `linked:${this.chat.memberKey}`, id);
    this.chat.attempt(() => openApproval(this.chat, id));
  }

  #show() {
    const { chat } = this;
    const dialog = new Dialog(chat, t("Approvals"), "wide");
    let limit = PAGE;
    let timer = 0;
    let drawn = "";

    /** @param {Approval} approval */
    const row = (approval) => {
      const allowed = mayApprove(approval, chat.profile);
      const open = () => dialog.attempt(() => openApproval(chat, approval.id));
      return item(
        gist(approval, chat.profile.tenant.timezone),
        [askedBy(approval, chat), !allowed && standing(approval, chat.profile)].filter(Boolean).join(" · "),
        button(allowed ? t("Review") : t("View"), open, allowed ? "primary" : "quiet"),
      );
    };
    const more = () => {
      limit += PAGE;
      dialog.attempt(load);
    };
    const load = async () => {
      const paths = [`approvals?status=pending&limit=${Math.min(limit, 500)}`, `approvals?limit=${PAGE}`];
      const [pending, latest] = await Promise.all(
        paths.map(async (path) => (await chat.api.get(path)).results),
      );
      const settled = latest
        .filter((/** @type {Approval} */ each) => each.status !== "pending")
        .slice(0, RECENT);
      clearTimeout(timer);
      // No stream brings the outcome of somebody else's action.
      if (settled.some(isUnderWay)) timer = window.setTimeout(() => this.#reload?.(), UNDER_WAY_MS);
      const listed = JSON.stringify([limit, pending, settled]);
      if (listed === drawn) return; // Drawing again would take the focus from a button.
      drawn = listed;
      dialog.show(
        listOf(pending.map(row), t("Nothing is waiting.")),
        pending.length === limit && button(t("Show more"), more, "quiet"),
        settled.length > 0 && h("h3", {}, t("Earlier")),
        settled.length > 0 && listOf(settled.map(row), ""),
      );
    };
    this.#reload = () => load().catch(() => {});
    dialog.element.addEventListener("close", () => {
      this.#reload = null;
    });
    dialog.attempt(load);
    this.refresh();
  }
}
