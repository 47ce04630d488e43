/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Approval } from "../types.js" */

import { pinForAnswer } from "../boards/pin.js";
import { button, h, icon, note, redraw } from "../dom.js";
import { said, t } from "../i18n.js";
import { answerOf } from "./answer.js";
import { openApproval } from "./approval.js";
import { gist, mayApprove, standing } from "./approval-wording.js";
import { askButton } from "./asking.js";
import { brandingOf, byline } from "./branding.js";
import { evidenceOf, showFigure, showResult } from "./evidence.js";
import { fileLink } from "./files.js";
import { ratingButtons } from "./rating.js";
import { shareButton } from "./sharing.js";
import { uploadCard } from "./upload.js";

/** Their messages name servers and packages, which the plain chat doesn't show. */
const TECHNICAL_DELAYS = ["redis_unreachable", "installing"];

export class TurnView {
  #uploads = h("div", { class: "stack sent-files" });
  #byline = h("div", { class: "byline" });
  #steps = h("ul", { class: "steps" });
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
      this.#byline,
      this.#steps,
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

  drawByline() {
    redraw(this.#byline, brandingOf(this.chat.host), () => byline(this.chat.host));
  }

  draw() {
    const { turn } = this;
    this.element.dataset.status = turn.status;
    redraw(this.#approvals, turn.approvals, () => turn.approvals.map((each) => this.#approval(each)));
    const steps = this.chat.isPlain && !turn.ended && !turn.html ? (turn.work?.behind ?? []) : [];
    redraw(this.#steps, steps, () => steps.map((text) => h("li", {}, icon("check"), text)));
    const html = turn.html || turn.draft_html || "";
    const deleted = turn.deleted_files.filter((path) => html.includes(path));
    this.#answer.classList.toggle("unchecked", Boolean(turn.draft_html));
    redraw(this.#answer, [html, Boolean(turn.engine), deleted], () => [answerOf(this.chat, turn)]);
    redraw(this.#notes, [turn.warnings, turn.ended, turn.files], () => [
      turn.draft_html && note(t("This draft is unfinished, and its figures have not been checked."), "warn"),
      ...turn.warnings.map((warning) => note(said(warning.message), "warn")),
      turn.error && note(said(turn.error.message), "bad"),
      turn.partial && note(t("This answer is incomplete."), "warn"),
      turn.files.length > 0 &&
        h("div", { class: "chips" }, ...turn.files.map((file) => fileLink(this.chat, file))),
      turn.options &&
        h("div", { class: "chips options" }, ...turn.options.map((text) => askButton(this.chat, text))),
    ]);
    const progress = this.#progress();
    redraw(this.#footer, [turn.status, progress], () =>
      turn.ended ? this.#ending() : this.#meanwhile(progress),
    );
  }

  #progress() {
    const { status, delay, html, work, pending } = this.turn;
    if (status === "sending") return t("Sending");
    if (status === "queued") return t("Waiting for its turn");
    if (pending.length) return t("Waiting for a decision");
    if (delay && this.chat.isPlain && TECHNICAL_DELAYS.includes(delay.reason))
      return t("This is taking a little longer than usual");
    if (delay) return said(delay.message);
    return html ? t("Writing") : (work?.summary(this.chat.isPlain) ?? "");
  }

  /** @param {string} progress */
  #meanwhile(progress) {
    const { chat, turn } = this;
    const line = { type: "button", class: "button quiet progress", click: () => chat.inspect(turn) };
    return [
      h("button", line, h("span", { class: turn.pending.length ? "mark" : "mark running" }), progress),
      turn.status === "queued" &&
        button(t("Withdraw"), () => chat.attempt(() => chat.conversation.cancel(turn)), "quiet"),
    ];
  }

  #ending() {
    const { chat, turn } = this;
    return [
      turn.status === "cancelled" && h("span", { class: "badge" }, t("Stopped")),
      turn.engine === "verified" &&
        h(
          "span",
          { class: "badge good" },
          icon("check"),
          chat.isPlain ? t("Verified answer") : t("Verified query"),
        ),
      ...(turn.status === "done"
        ? ratingButtons(chat, turn)
        : [askButton(chat, turn.question, t("Ask again"), "quiet")]),
      turn.status === "done" && pinForAnswer(chat, turn, this.#answer),
      turn.status === "done" && shareButton(chat, turn),
      button(t("Show the work"), () => chat.inspect(turn), "quiet"),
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
      button(allowed ? t("Review") : t("View"), open, allowed ? "primary" : "quiet"),
    );
  }

  /** @param {Event} event */
  #clicked({ target }) {
    const { figure, result } = (target instanceof Element && target.closest("button")?.dataset) || {};
    const evidence = evidenceOf(this.chat, this.turn);
    if (figure) showFigure(this.chat, evidence, figure);
    else if (result) showResult(this.chat, evidence, result);
  }
}
