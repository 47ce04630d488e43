/** @import { Chat } from "../chat.js" */
/** @import { Data } from "../types.js" */

import { button, iconButton } from "../dom.js";
import { words } from "../format.js";
import { t } from "../i18n.js";
import { momentIn } from "../zones.js";
import { openApproval } from "./approval.js";
import { confirm, Dialog, item, listOf } from "./dialog.js";

/** Of a schedule, or of one of its runs. @param {string} status */
function stateOf(status) {
  const known = {
    paused: t("Paused"),
    finished: t("Finished"),
    cancelled: t("Cancelled"),
    failed: t("Failed"),
    missed: t("Missed"),
    skipped: t("Skipped"),
    quiet: t("Quiet"),
    queued: t("Queued"),
    running: t("Running"),
  };
  return known[/** @type {keyof typeof known} */ (status)] ?? words(status);
}

/** @param {Chat} chat */
export function showSchedules(chat) {
  const dialog = new Dialog(chat, t("Schedules"), "wide");

  /** @param {Data} schedule */
  function row(schedule) {
    const { prompt, summary, status, owner, paused_because: why } = schedule;
    const path = `schedules/${schedule.id}`;
    const paused = status === "paused";
    const live = paused || status === "active";
    const [question, verb, label] = live
      ? [t("Cancel this schedule?"), t("Cancel it"), t("Cancel “{title}”", { title: prompt })]
      : [t("Remove this schedule?"), t("Remove it"), t("Remove “{title}”", { title: prompt })];
    const toggle = () => dialog.attempt(() => chat.api.call("PATCH", path, { paused: !paused }).then(load));
    const runNow = async () => {
      if (await dialog.attempt(() => chat.api.call("POST", `${path}/occurrences`))) showRuns(chat, schedule);
    };
    const cancel = () =>
      confirm(chat, question, prompt, verb, () => chat.api.call("DELETE", path).then(load));
    const state = status !== "active" && stateOf(status);
    return item(
      prompt,
      [state, summary, why, owner !== chat.profile.email && owner].filter(Boolean).join(" · "),
      live && button(t("Run now"), runNow, "quiet"),
      live && button(paused ? t("Resume") : t("Pause"), toggle, "quiet"),
      button(t("History"), () => showRuns(chat, schedule), "quiet"),
      iconButton("trash", label, cancel),
    );
  }

  async function load() {
    dialog.show(
      listOf(
        (await chat.api.get("schedules?limit=500")).results.map(row),
        t("Nothing is scheduled. Ask in the chat, as in “Every Monday at 8, email me last week's figures”."),
      ),
    );
  }

  dialog.attempt(load);
}

/** A run that was answered but not delivered is not "Done". @param {Data} occurrence */
function ending({ status, deliveries }) {
  const sent = deliveries.filter((/** @type {Data} */ each) => each.channel !== "notice");
  const has = (/** @type {string[]} */ ...states) =>
    sent.some((/** @type {Data} */ each) => states.includes(each.status));
  if (status === "awaiting_approval") return t("Waiting for approval");
  if (status !== "done") return stateOf(status);
  if (has("failed")) return t("Not delivered");
  if (has("unknown")) return t("May not have been delivered");
  return has("waiting", "started") ? t("Being delivered") : t("Done");
}

/** @param {Chat} chat @param {Data} schedule */
function showRuns(chat, schedule) {
  const path = `schedules/${schedule.id}`;
  const dialog = new Dialog(chat, t("Latest runs"));

  /** @param {string} runId */
  async function open(runId) {
    chat.open((await chat.api.get(`runs/${runId}`)).conversation_id);
    for (const each of chat.frame.querySelectorAll("dialog")) each.close();
    chat.panels.dismiss();
    chat.sidebar.refresh();
  }

  /** An admin may decide it, though the conversation is its owner's. @param {string} runId */
  async function review(runId) {
    const { results } = await chat.api.get("approvals?status=pending&limit=500");
    const waiting = results.find((/** @type {Data} */ each) => each.run_id === runId);
    await (waiting ? openApproval(chat, waiting.id) : load());
  }

  /** @param {Data} occurrence */
  function row(occurrence) {
    const { due_at, status, error, answer, run_id } = occurrence;
    const opening = status === "awaiting_approval" ? review : answer && open;
    return item(
      momentIn(due_at, schedule.timezone),
      [ending(occurrence), error].filter(Boolean).join(" · "),
      opening && button(t("Open"), () => dialog.attempt(() => opening(run_id)), "quiet"),
    );
  }

  async function load() {
    const { results } = await chat.api.get(`${path}/occurrences?limit=50`);
    dialog.show(listOf(results.map(row), t("It has not run yet.")));
  }

  dialog.offer(button(t("Refresh"), () => dialog.attempt(load)));
  dialog.attempt(load);
}
