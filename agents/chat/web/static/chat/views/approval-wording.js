// Where an approval stands, in words: for its card in the thread, its row in the inbox, and its form.

import { words } from "../format.js";
/** @import { Approval, Profile } from "../types.js" */
import { locale, said, t } from "../i18n.js";
import { inWords, isRecord } from "./field-wording.js";

/** @param {Approval} approval */
export function titleOf(approval) {
  return approval.title ? said(approval.title) : words(approval.tool);
}

/** @param {Approval} approval @param {Profile} profile */
export function mayApprove(approval, profile) {
  return (
    approval.status === "pending" && !approval.held && (!approval.needs_admin || profile.role === "admin")
  );
}

/** @param {Approval} approval @param {Profile} profile */
export function standing(approval, profile) {
  const { status, held, waits_for: admins = [] } = approval;
  if (held) return t("Held");
  if (mayApprove(approval, profile)) return t("Needs approval");
  if (status === "pending") {
    const names = new Intl.ListFormat(locale(), { type: "disjunction" }).format(admins);
    return names ? t("Waiting for {names}", { names }) : t("Waiting for an admin");
  }
  if (status === "expired") return t("Nobody approved it in time");
  if (status === "withdrawn") return t("Withdrawn");
  return [decision(approval, profile), outcomeOf(approval)].filter(Boolean).join(": ");
}

/** @param {Approval} approval @param {Profile} profile */
function decision({ status, edited, decided_by: name }, profile) {
  const isRejected = status === "rejected";
  if (!name) return isRejected ? t("Rejected") : edited ? t("Edited and approved") : t("Approved");
  if (name === profile.email)
    return isRejected
      ? t("Rejected by you")
      : edited
        ? t("Edited and approved by you")
        : t("Approved by you");
  if (isRejected) return t("Rejected by {name}", { name });
  return edited ? t("Edited and approved by {name}", { name }) : t("Approved by {name}", { name });
}

/** @param {Approval} approval */
function outcomeOf({ outcome, caveat }) {
  return {
    started: t("under way"),
    done: caveat ? t("not done in full") : t("done"),
    failed: t("failed"),
    unknown: t("may or may not have happened"),
  }[outcome ?? ""];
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
