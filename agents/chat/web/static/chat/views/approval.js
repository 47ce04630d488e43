/** @import { Chat } from "../chat.js" */
/** @import { Approval } from "../types.js" */

import { ApiError } from "../api.js";
import { button, fill, h, note } from "../dom.js";
import { t } from "../i18n.js";
import { momentIn } from "../zones.js";
import { mayApprove, standing, titleOf } from "./approval-wording.js";
import { Dialog } from "./dialog.js";
import { schemaForm } from "./schema-form.js";

/** A form that opens by itself may land under a click that was meant for something else. */
const SETTLING_MS = 600;
const TYPING_MS = 300;

/** Each form that has been edited and not yet decided, so that closing it loses nothing. @type {Map<string, ReturnType<typeof schemaForm>>} */
const drafts = new Map();

/** Shows it as it stands now, which a decision made elsewhere may have changed. @param {Chat} chat @param {string} id */
export async function openApproval(chat, id) {
  const approval = await chat.api.get(`approvals/${id}`);
  if (!chat.frame.querySelector("dialog.deciding")) reviewApproval(chat, approval);
}

/** Its form must not go on offering a decision that somebody else has made. @param {Chat} chat @param {string} id */
export function closeApproval(chat, id) {
  drafts.delete(id);
  for (const dialog of chat.frame.querySelectorAll("dialog"))
    if (dialog.dataset.approval === id) dialog.close();
}

/** @param {Chat} chat @param {Approval} approval @param {{unasked?: boolean}} [options] */
export function reviewApproval(chat, approval, { unasked = false } = {}) {
  const { profile } = chat;
  const zone = profile.tenant.timezone;
  const pending = approval.status === "pending" && !approval.held;
  const allowed = mayApprove(approval, profile);
  const dialog = new Dialog(chat, allowed ? `${titleOf(approval)}?` : titleOf(approval), "deciding");
  const form =
    (allowed && drafts.get(approval.id)) ||
    schemaForm(approval, allowed && approval.decisions.includes("edit"), zone);
  const summary = h("p", { class: "summary", "aria-live": "polite" }, approval.summary);
  const reason = h("input", { maxlength: 500 });
  dialog.show(
    h("p", { class: "hint" }, askedBy(approval, chat)),
    !allowed && state(approval, chat),
    allowed && approval.risk === "high" && note(t("Take care: this may be hard to undo."), "warn"),
    summary,
    form.element,
    pending && h("label", { class: "field reason" }, t("If you reject it, say why (optional)"), reason),
  );
  if (!pending) return;
  dialog.element.dataset.approval = approval.id;

  /** @param {() => object} decision */
  const decide = (decision) =>
    dialog.finish(async () => {
      const decided = await chat.api
        .call("POST", `approvals/${approval.id}/decision`, decision())
        .catch((error) => {
          throw error instanceof ApiError ? new Error(form.explained(error.message)) : error;
        });
      drafts.delete(approval.id);
      chat.decided(decided);
    });
  const approve = button(
    t("Approve"),
    () =>
      decide(() => (form.edited() ? { decision: "edit", arguments: form.read() } : { decision: "approve" })),
    "primary",
  );
  const reject = button(t("Reject"), () => decide(() => ({ decision: "reject", reason: reason.value })));
  dialog.offer(reject, allowed && approve);
  if (unasked) {
    approve.disabled = reject.disabled = true;
    setTimeout(() => {
      approve.disabled = reject.disabled = false;
    }, SETTLING_MS);
  }

  let timer = 0;
  const followEdits = () => {
    approve.textContent = form.edited() ? t("Approve with changes") : t("Approve");
    clearTimeout(timer);
    if (!form.edited()) return fill(summary, approval.summary);
    drafts.set(approval.id, form);
    const mine = window.setTimeout(async () => {
      const text = await summaryOf(chat, approval, form);
      if (timer === mine && form.edited()) fill(summary, text);
    }, TYPING_MS);
    timer = mine;
  };
  form.element.oninput = followEdits;
  followEdits();
}

/** Empty while the edit can't run. Approving it then says why. @param {Chat} chat @param {Approval} approval @param {ReturnType<typeof schemaForm>} form */
async function summaryOf(chat, approval, form) {
  try {
    const body = { arguments: form.read() };
    return String((await chat.api.call("POST", `approvals/${approval.id}/preview`, body)).summary);
  } catch {
    return "";
  }
}

/** @param {Approval} approval @param {Chat} chat */
export function askedBy({ requested_by: asker, requested_at: at }, { profile }) {
  const isMine = asker === profile.email;
  if (!at) return isMine ? t("Asked by you") : t("Asked by {name}", { name: asker });
  const time = momentIn(at, profile.tenant.timezone);
  return isMine
    ? t("Asked by you on {time}", { time })
    : t("Asked by {name} on {time}", { name: asker, time });
}

/** Who decided, and what came of it. @param {Approval} approval @param {Chat} chat */
function state(approval, { profile }) {
  const { held, outcome, status, reason, failure, caveat } = approval;
  const isDone = outcome === "done" && !caveat;
  const kind = outcome === "failed" ? "bad" : isDone || (status === "approved" && !outcome) ? "" : "warn";
  return note(
    [
      `${standing(approval, profile)}.`,
      held &&
        t(
          "Its outcome is unknown: it may have been carried out before a backup was restored. The operator must check.",
        ),
      reason,
      failure,
      caveat,
    ]
      .filter(Boolean)
      .join(" "),
    kind,
  );
}
