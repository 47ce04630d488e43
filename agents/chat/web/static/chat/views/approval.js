/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Approval } from "../types.js" */
import { button, h, note } from "../dom.js";
import { Dialog } from "./dialog.js";
import { schemaForm } from "./schema-form.js";

const HELD =
  "Its outcome is unknown: it may have been carried out before a backup was restored. The operator must check.";

/** @param {Chat} chat @param {Turn} turn @param {Approval} approval */
export function reviewApproval(chat, turn, approval) {
  const pending = approval.status === "pending" && !approval.held;
  const allowed = pending && (!approval.needs_admin || chat.profile.role === "admin");
  const editable = allowed && approval.decisions.includes("edit");
  const settled = approval.held ? "This action is held" : `This action was ${approval.status}`;
  const dialog = new Dialog(chat, pending ? "Approve this action?" : settled);
  const form = schemaForm(approval.schema, approval.arguments, editable);
  const reason = h("input", { maxlength: 500 });
  const risk = h(
    "span",
    { class: `badge ${approval.risk === "high" ? "bad" : "warn"}` },
    `${approval.risk} risk`,
  );
  dialog.show(
    h("div", { class: "chips" }, h("span", { class: "badge" }, approval.tool), risk),
    approval.summary && h("p", { class: "summary" }, approval.summary),
    form.element,
    approval.held && note(HELD, "warn"),
    pending && !allowed && note("Only an admin can approve this.", "warn"),
    pending && h("label", { class: "field reason" }, "If you reject it, say why (optional)", reason),
  );
  if (!pending) return;

  /** @param {() => object} decision */
  const decide = (decision) =>
    dialog.finish(async () => {
      turn.record(await chat.api.call("POST", `approvals/${approval.id}/decision`, decision()));
      chat.conversation.changed(turn);
    });
  const approve = button(
    "Approve",
    () =>
      decide(() => (form.edited() ? { decision: "edit", arguments: form.read() } : { decision: "approve" })),
    "primary",
  );
  form.element.addEventListener("input", () => {
    approve.textContent = form.edited() ? "Approve with changes" : "Approve";
  });
  dialog.offer(
    button("Reject", () => decide(() => ({ decision: "reject", reason: reason.value }))),
    allowed && approve,
  );
}
