/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Approval } from "../types.js" */
import { button, h, icon, note, redraw } from "../dom.js";
import { answerFrom } from "./answer.js";
import { openApproval } from "./approval.js";
import { gist, mayApprove, standing } from "./approval-wording.js";
import { showFigure, showResult } from "./evidence.js";
import { fileLink } from "./files.js";
import { ratingButtons } from "./rating.js";
import { uploadCard } from "./upload.js";

export class TurnView {
  #uploads = h("div", { class: "stack sent-files" });
  #approvals = h("div", { class: "stack" });
  #answer = h("div", { class: "answer", click: (/** @type {Event} */ event) => this.#clicked(event) });
  #notes = h("div", { class: "stack" });
  #footer = h("div", { class: "footer" });

  /** @param {Chat} chat @param {Turn} turn */
  constructor(chat, turn) {
    this.chat = chat;
    this.turn = turn;
    const question = h("p", { class: "question", dir: "auto" }, turn.question);
    this.element = h(
      "article",
      {},
      this.#uploads,
      question,
      this.#approvals,
      this.#answer,
      this.#notes,
      this.#footer,
    );
  }

  drawUploads() {
    const files = this.chat.conversation.uploads.of(this.turn);
    redraw(this.#uploads, files, () => files.map((file) => uploadCard(this.chat, file)));
  }

  draw() {
    const { turn } = this;
    this.element.dataset.status = turn.status;
    redraw(this.#approvals, turn.approvals, () => turn.approvals.map((each) => this.#approval(each)));
    redraw(this.#answer, turn.html, () => [answerFrom(this.chat, turn.html)]);
    redraw(this.#notes, [turn.warnings, turn.ended], () => [
      ...turn.warnings.map((warning) => note(warning.message, "warn")),
      turn.error && note(turn.error.message, "bad"),
      turn.partial && note("This answer is incomplete.", "warn"),
      turn.files.length > 0 &&
        h("div", { class: "chips" }, ...turn.files.map((file) => fileLink(this.chat, file))),
      turn.options &&
        h(
          "div",
          { class: "chips options" },
          ...turn.options.map((text) => button(text, () => this.chat.ask(text))),
        ),
    ]);
    const progress = this.#progress();
    redraw(this.#footer, [turn.status, progress], () =>
      turn.ended ? this.#ending() : this.#meanwhile(progress),
    );
  }

  #progress() {
    const { status, delay, html, work, pending } = this.turn;
    if (status === "sending") return "Sending";
    if (status === "queued") return "Waiting for its turn";
    if (pending.length) return "Waiting for a decision";
    return delay || (html ? "Writing" : (work?.summary ?? ""));
  }

  /** @param {string} progress */
  #meanwhile(progress) {
    const { chat, turn } = this;
    const line = { type: "button", class: "button quiet progress", click: () => chat.inspect(turn) };
    return [
      h("button", line, h("span", { class: turn.pending.length ? "mark" : "mark running" }), progress),
      turn.status === "queued" &&
        button("Withdraw", () => chat.attempt(() => chat.conversation.cancel(turn)), "quiet"),
    ];
  }

  #ending() {
    const { chat, turn } = this;
    return [
      turn.status === "cancelled" && h("span", { class: "badge" }, "Stopped"),
      turn.engine === "verified" && h("span", { class: "badge good" }, icon("check"), "Verified query"),
      ...(turn.status === "done"
        ? ratingButtons(chat, turn)
        : [button("Ask again", () => chat.ask(turn.question), "quiet")]),
      button("Show the work", () => chat.inspect(turn), "quiet"),
    ];
  }

  /** @param {Approval} approval */
  #approval(approval) {
    const { chat } = this;
    const allowed = mayApprove(approval, chat.profile);
    const open = () => chat.attempt(() => openApproval(chat, approval.id));
    return h(
      "div",
      { class: `approval ${approval.status}` },
      h(
        "p",
        {},
        h("strong", {}, standing(approval, chat.profile)),
        h("span", {}, gist(approval, chat.profile.tenant.timezone)),
      ),
      button(allowed ? "Review" : "View", open, allowed ? "primary" : "quiet"),
    );
  }

  /** @param {Event} event */
  #clicked({ target }) {
    const { figure, result } = (target instanceof Element && target.closest("button")?.dataset) || {};
    if (figure) showFigure(this.chat, this.turn, figure);
    else if (result) showResult(this.chat, result);
  }
}
