// Where an approval stands, in words: for its card in the thread, its row in the inbox, and its form.

/** @import { Approval, Profile } from "../types.js" */
import { words } from "../format.js";
import { inWords, isRecord } from "./field-wording.js";

const OUTCOMES = new Map([
  ["started", "under way"],
  ["done", "done"],
  ["failed", "failed"],
  ["unknown", "may or may not have happened"],
]);

/** @param {Approval} approval */
export function titleOf(approval) {
  return approval.title ?? words(approval.tool);
}

/** @param {Approval} approval @param {Profile} profile */
export function mayApprove(approval, profile) {
  return (
    approval.status === "pending" && !approval.held && (!approval.needs_admin || profile.role === "admin")
  );
}

/** @param {Approval} approval @param {Profile} profile */
export function standing(approval, profile) {
  const { status, held, edited, outcome, caveat, waits_for: admins = [], decided_by: decider } = approval;
  if (held) return "Held";
  if (mayApprove(approval, profile)) return "Needs approval";
  if (status === "pending") return `Waiting for ${admins.join(" or ") || "an admin"}`;
  if (status === "expired") return "Nobody approved it in time";
  if (status === "withdrawn") return "Withdrawn";
  const by = decider ? ` by ${decider === profile.email ? "you" : decider}` : "";
  const result = outcome === "done" && caveat ? "not done in full" : OUTCOMES.get(outcome ?? "");
  return `${edited ? "Edited and approved" : words(status)}${by}${result ? `: ${result}` : ""}`;
}

/** One line. @param {Approval} approval @param {string} zone */
export function gist(approval, zone) {
  /** @param {Record<string, unknown>} record @returns {string[]} */
  const values = (record) =>
    Object.entries(record).flatMap(([name, value]) =>
      isRecord(value) ? values(value) : inWords(name, value, zone),
    );
  const details = approval.summary ? [approval.summary] : values(approval.arguments);
  return [titleOf(approval), ...details].join(" · ").slice(0, 200);
}
