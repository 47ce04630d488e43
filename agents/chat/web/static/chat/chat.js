/** @import { Api } from "./api.js" */
/** @import { Turn } from "./turn.js" */
/** @import { Approval, ChatEvent, Profile } from "./types.js" */
import { Conversation } from "./conversation.js";
import { fill, h, iconButton, note, redraw } from "./dom.js";
import { messageOf } from "./format.js";
import { recall, remember } from "./stored.js";
import { Activity } from "./views/activity.js";
import { spoken } from "./views/answer.js";
import { closeApproval, reviewApproval } from "./views/approval.js";
import { mayApprove } from "./views/approval-wording.js";
import { Composer } from "./views/composer.js";
import { Inbox } from "./views/inbox.js";
import { Panels } from "./views/panels.js";
import { Sidebar } from "./views/sidebar.js";
import { Thread } from "./views/thread.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Joins the views to the open conversation. */
export class Chat {
  /** The turn whose activity was asked for. Otherwise the panel follows the current one. @type {Turn | null} */
  #inspected = null;
  /** @type {string | null | undefined} */
  #published = undefined;
  /** @type {Set<string>} */
  #offered = new Set();
  /** @type {Conversation | null} */
  #followed = null;
  #frameRequest = 0;
  #title = h("h2");
  #connection = h("div", { role: "status" });
  #problem = h("div", { role: "alert" });
  #announcer = h("div", { class: "unseen", "aria-live": "polite" });

  /** @param {HTMLElement} host @param {HTMLElement} frame @param {Api} api @param {Profile} profile */
  constructor(host, frame, api, profile) {
    this.host = host;
    this.frame = frame;
    this.api = api;
    this.profile = profile;
    this.conversation = new Conversation(api, null, () => {});
    this.panels = new Panels(frame);
    this.inbox = new Inbox(this);
    this.sidebar = new Sidebar(this);
    this.thread = new Thread(this);
    this.composer = new Composer(this);
    this.activity = new Activity(this);
    const header = h(
      "header",
      {},
      this.panels.toggles.menu,
      this.#title,
      this.inbox.alert,
      this.panels.toggles.activity,
    );
    const notices = h("div", { class: "notices" }, this.#connection, this.#problem);
    const centre = h("div", { class: "centre" }, header, this.thread.element, notices, this.composer.element);
    fill(frame, ...this.panels.around(this.sidebar.element, centre, this.activity.element), this.#announcer);
    this.open(host.getAttribute("conversation") ?? recall("sessionStorage", this.memberKey));
    this.sidebar.refresh();
    this.inbox.refresh();
    this.inbox.openLinked();
    if (host.autofocus) this.composer.focus();
  }

  get memberKey() {
    return `${this.profile.tenant.slug}:${this.profile.email}`;
  }

  /** @param {string | null} id Null starts a new one. */
  open(id) {
    this.conversation.close();
    const conversation = new Conversation(this.api, id && UUID.test(id) ? id : null, (turn, event) => {
      if (this.conversation === conversation) this.#changed(turn, event);
    });
    this.conversation = conversation;
    this.#inspected = null;
    fill(this.#problem);
    this.thread.clear();
    this.composer.clearFiles();
    if (conversation.id) conversation.load();
    this.#draw();
  }

  /** A blank conversation has no socket, and without one the server would cancel the member's other runs. */
  stayPresent() {
    const id = this.conversation.id ? undefined : this.sidebar.newest;
    if (id === this.#followed?.id || !this.frame.hasChildNodes()) return;
    this.#followed?.close();
    this.#followed = id ? new Conversation(this.api, id, () => {}) : null;
    this.#followed?.load();
  }

  close() {
    this.conversation.close();
    this.#followed?.close();
    this.panels.close();
    this.inbox.close();
    cancelAnimationFrame(this.#frameRequest);
    fill(this.frame);
  }

  /** @param {string} text */
  async ask(text) {
    const first = !this.conversation.turns.length;
    this.#inspected = null;
    this.thread.followEnd();
    this.composer.clearFiles();
    this.composer.focus();
    if (!(await this.attempt(() => this.conversation.send(text)))) this.composer.restore(text);
    else if (first) this.sidebar.refresh();
  }

  /** @param {Turn} turn */
  inspect(turn) {
    this.#inspected = turn;
    this.panels.show("activity");
    this.#draw();
  }

  /** @param {Approval} approval */
  decided(approval) {
    for (const turn of this.conversation.turns) {
      // The stream may be ahead of this reply, and know the outcome already.
      if (!turn.pending.some((each) => each.id === approval.id)) continue;
      turn.record(approval);
      this.conversation.changed(turn);
    }
    this.inbox.refresh();
  }

  /** Shows what went wrong, if anything does. @param {() => Promise<unknown>} action */
  async attempt(action) {
    fill(this.#problem);
    try {
      await action();
      return true;
    } catch (error) {
      const message = note(messageOf(error), "bad");
      message.append(iconButton("close", "Dismiss", () => fill(this.#problem)));
      fill(this.#problem, message);
      return false;
    }
  }

  /** @param {Turn} [turn] @param {ChatEvent} [event] */
  #changed(turn, event) {
    if (turn) this.thread.touch(turn);
    if (turn && event?.type === "done") this.#announcer.textContent = spoken(turn);
    if (turn && event?.type === "approval") this.#announcer.textContent = "An action needs your approval.";
    if (event?.type === "approval" || event?.type === "decision") this.inbox.refresh();
    if (event?.type === "decision") closeApproval(this, event.data.id);
    cancelAnimationFrame(this.#frameRequest);
    this.#frameRequest = requestAnimationFrame(() => this.#draw());
  }

  #draw() {
    const { id, turns, state, active } = this.conversation;
    if (state === "gone") {
      this.open(null);
      fill(this.#problem, note("That conversation is no longer there.", "warn"));
      return;
    }
    this.#title.textContent =
      this.sidebar.titleOf(id) ?? turns[0]?.question ?? (id && state !== "open" ? "" : "New conversation");
    redraw(this.#connection, state, () => [
      state === "lost" && note("Connection lost. Reconnecting…", "warn"),
    ]);
    this.thread.draw();
    this.composer.draw();
    this.sidebar.draw();
    this.stayPresent();
    this.activity.draw(this.#inspected ?? active ?? turns.at(-1));
    if (active) this.#offerApproval(active);
    if (id === this.#published) return;
    this.#published = id;
    remember("sessionStorage", this.memberKey, id ?? "");
    this.host.dispatchEvent(new CustomEvent("descant-conversation", { detail: { id }, bubbles: true }));
  }

  /**
   * The first of a turn's opens by itself, unless that would interrupt typing or the host's page. The others wait
   * to be opened, so that a double click can't decide two.
   * @param {Turn} turn
   */
  #offerApproval(turn) {
    const approval = turn.pending.find(
      (each) => !this.#offered.has(each.id) && mayApprove(each, this.profile),
    );
    const isFirst = !turn.pending.some((each) => this.#offered.has(each.id));
    for (const each of turn.pending) this.#offered.add(each.id);
    const isFree = document.activeElement === this.host && !this.composer.text;
    if (approval && isFirst && isFree && !this.frame.querySelector("dialog[open]")) {
      reviewApproval(this, approval, { unasked: true });
    }
  }
}
