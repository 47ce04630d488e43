/** @import { Api } from "./api.js" */
/** @import { DescantChat } from "./descant-chat.js" */
/** @import { Turn } from "./turn.js" */
/** @import { Approval, Artifact, ChatEvent, Data, Message, Profile } from "./types.js" */

import { ApiError } from "./api.js";
import { reopenBoards } from "./boards/list.js";
import { Conversation } from "./conversation.js";
import { fill, h, iconButton, note, redraw } from "./dom.js";
import { messageOf } from "./format.js";
import { HostEvents, tell } from "./host-events.js";
import { t } from "./i18n.js";
import { pathOf } from "./private-files.js";
import { recall, remember } from "./stored.js";
import { Unsent } from "./unsent.js";
import { Activity } from "./views/activity.js";
import { spoken } from "./views/answer.js";
import { closeApproval, reviewApproval } from "./views/approval.js";
import { mayApprove } from "./views/approval-wording.js";
import { Composer } from "./views/composer.js";
import { Inbox } from "./views/inbox.js";
import { Panels } from "./views/panels.js";
import { openLinkedShare } from "./views/shared.js";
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
  /** The conversation that the host was last told of no longer exists. */
  #hasGone = false;
  /** The problem on screen is an outage. */
  #isUnreachable = false;
  closed = false;
  /** The tile that the next message is about. @type {Data | null} */
  subject = null;
  #frameRequest = 0;
  #title = h("h2");
  #connection = h("div", { role: "status" });
  #about = h("div", { role: "status" });
  #problem = h("div", { role: "alert" });
  #announcer = h("div", { class: "unseen", "aria-live": "polite" });

  /** @param {DescantChat} host @param {HTMLElement} frame @param {Api} api @param {Profile} profile */
  constructor(host, frame, api, profile) {
    this.host = host;
    this.frame = frame;
    this.api = api;
    this.profile = profile;
    this.conversation = new Conversation(api, null, () => {});
    this.unsent = new Unsent(this.memberKey);
    this.events = new HostEvents(this);
    this.panels = new Panels(frame, { activity: !this.isPlain });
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
    const notices = h("div", { class: "notices" }, this.#connection, this.#problem, this.#about);
    const centre = h("div", { class: "centre" }, header, this.thread.element, notices, this.composer.element);
    fill(frame, ...this.panels.around(this.sidebar.element, centre, this.activity.element), this.#announcer);
    api.reached = () => this.#isUnreachable && this.#report(null);
    this.open(host.getAttribute("conversation") ?? recall("sessionStorage", this.memberKey));
    this.#sendStranded();
    this.sidebar.refresh();
    this.inbox.refresh();
    this.inbox.openLinked();
    reopenBoards(this);
    openLinkedShare(this);
    if (host.autofocus) this.composer.focus();
  }

  get memberKey() {
    return `${this.profile.tenant.slug}:${this.profile.email}`;
  }

  /** The member is shown no queries, and knows no sources or results by name. */
  get isPlain() {
    return this.profile.detail === "plain";
  }

  get title() {
    const { id, turns, state } = this.conversation;
    return (
      this.sidebar.list.titleOf(id) ??
      turns[0]?.question ??
      (id && state !== "open" ? "" : t("New conversation"))
    );
  }

  /** @param {string | null} id Null starts a new one. */
  open(id) {
    this.conversation.close();
    const conversation = this.#conversationFor(id && UUID.test(id) ? id : null);
    this.conversation = conversation;
    this.#inspected = this.subject = null;
    this.#report(null);
    this.thread.clear();
    this.composer.showDraft();
    if (conversation.id) conversation.load();
    for (const message of this.unsent.messages)
      if (conversation.id && message.conversation === conversation.id) this.#send(conversation, message);
    this.#draw();
  }

  /** @param {string | null} id */
  #conversationFor(id) {
    let known = id;
    const conversation = new Conversation(this.api, id, (turn, event) => {
      if (conversation.id && !known) {
        known = conversation.id;
        this.unsent.place(
          conversation.turns.map((each) => each.key),
          known,
        );
      }
      if (this.conversation === conversation) this.#changed(turn, event);
    });
    return conversation;
  }

  /** @param {string} id */
  async delete(id) {
    const { conversation } = this;
    await this.api.call("DELETE", `conversations/${id}`);
    this.unsent.keepDraft(id, "");
    if (conversation.id !== id) return;
    // Its socket may have said so first, and then there is a notice to take away.
    this.#hasGone = this.conversation === conversation;
    this.open(null);
  }

  /** A blank conversation has no socket, and without one the server would cancel the member's other runs. */
  #stayPresent() {
    const id = this.conversation.id ? undefined : this.sidebar.list.newest;
    if (id === this.#followed?.id) return;
    this.#followed?.close();
    this.#followed = id ? new Conversation(this.api, id, () => {}) : null;
    this.#followed?.load();
  }

  close() {
    this.closed = true;
    this.sidebar.list.close();
    this.conversation.close();
    this.#followed?.close();
    this.panels.close();
    this.inbox.close();
    cancelAnimationFrame(this.#frameRequest);
    fill(this.frame);
  }

  /** Starts a conversation about a tile. @param {string} text @param {Data} context @param {boolean} send */
  converse(text, context, send) {
    this.panels.dismiss();
    this.open(null);
    this.subject = context;
    if (send) this.ask(text);
    else this.composer.focus();
    this.redraw();
  }

  /** @param {string} text @param {Data | null} [context] By default, what the host says is on its page. */
  async ask(text, context = this.subject ?? this.host.context) {
    this.subject = null;
    this.#inspected = null;
    this.thread.followEnd();
    this.composer.clearFiles();
    this.composer.focus();
    this.#report(null);
    // Not randomUUID, which a page served over plain HTTP lacks.
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    // A copy, since the page may have moved on by the time that the message leaves.
    await this.#send(this.conversation, {
      text,
      key,
      context: context ? JSON.parse(JSON.stringify(context)) : undefined,
    });
  }

  /** It is sent, or goes back to the box of its own conversation. @param {Conversation} conversation @param {Message} message */
  async #send(conversation, message) {
    this.unsent.keep(message, conversation.id);
    try {
      await conversation.send(message);
      this.unsent.settle(message);
      this.sidebar.list.changed();
    } catch (error) {
      if (!this.unsent.settle(message)) return;
      const isGone = error instanceof ApiError && error.status === 404;
      this.composer.restore(message.text, isGone ? null : conversation.id);
      this.#report(error);
    }
  }

  /** What a reload cut off in other conversations, or before its own was made. */
  #sendStranded() {
    const { stranded } = this.unsent;
    for (const id of new Set(stranded.map((each) => each.conversation))) {
      const conversation = id === this.conversation.id ? this.conversation : this.#conversationFor(id);
      if (conversation !== this.conversation) conversation.close();
      for (const message of stranded) if (message.conversation === id) this.#send(conversation, message);
    }
  }

  /** @param {Artifact} file It has been deleted. */
  forgetFile(file) {
    this.conversation.uploads.forget(file.id);
    for (const turn of this.conversation.turns) {
      turn.files = turn.files.filter((each) => each.id !== file.id);
      turn.deleted_files.push(pathOf(file.url).replace(/[^/]*$/, ""));
      this.conversation.changed(turn);
    }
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
    this.events.awaitOutcome(approval);
    this.inbox.refresh();
  }

  /** Shows what went wrong, if anything does. @param {() => Promise<unknown>} action */
  async attempt(action) {
    this.#report(null);
    try {
      await action();
      return true;
    } catch (error) {
      this.#report(error);
      return false;
    }
  }

  /** @param {unknown} error Null takes the last one away. */
  #report(error) {
    this.#isUnreachable = error instanceof ApiError && error.passing;
    const message = error ? note(messageOf(error), "bad") : null;
    message?.append(iconButton("close", t("Dismiss"), () => this.#report(null)));
    fill(this.#problem, message);
  }

  redraw() {
    cancelAnimationFrame(this.#frameRequest);
    if (!this.closed) this.#frameRequest = requestAnimationFrame(() => this.#draw());
  }

  /** @param {Turn} [turn] @param {ChatEvent} [event] */
  #changed(turn, event) {
    if (turn && event) this.events.follow(turn, event);
    // A socket that is back is the first sign that an outage is over.
    if (this.#isUnreachable && !turn && this.conversation.state === "open") this.sidebar.refresh();
    if (turn) this.thread.touch(turn);
    if (turn && event?.type === "done") this.#announcer.textContent = spoken(turn);
    if (turn && event?.type === "approval") this.#announcer.textContent = t("An action needs your approval.");
    if (event?.type === "approval" || event?.type === "decision") this.inbox.refresh();
    if (event?.type === "decision") closeApproval(this, event.data.id);
    this.redraw();
  }

  #draw() {
    const { id, turns, state, active } = this.conversation;
    if (state === "gone") {
      this.#hasGone = true;
      this.open(null);
      fill(this.#problem, note(t("That conversation is no longer there."), "warn"));
      this.sidebar.refresh();
      return;
    }
    this.#title.textContent = this.title;
    redraw(this.#connection, state, () => [
      state === "lost" && note(t("Connection lost. Reconnecting…"), "warn"),
    ]);
    redraw(this.#about, this.subject, () => [
      this.subject?.tile &&
        note(t("Your question will be about “{title}”.", { title: this.subject.tile.title })),
    ]);
    this.thread.draw();
    this.composer.draw();
    this.sidebar.draw();
    this.#stayPresent();
    this.activity.draw(this.#inspected ?? active ?? turns.at(-1));
    if (active) this.#offerApproval(active);
    if (id === this.#published) return;
    // Going back to a blank conversation, or to one that has gone, would lead nowhere.
    const replaces = this.#hasGone || !this.#published;
    this.#hasGone = false;
    this.#published = id;
    remember("sessionStorage", this.memberKey, id ?? "");
    tell(this.host, "conversation", { id, replaces });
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
