/** @import { Chat } from "../chat.js" */
/** @import { Data } from "../types.js" */
import { button, iconButton } from "../dom.js";
import { moment, words } from "../format.js";
import { confirm, Dialog, item, listOf } from "./dialog.js";

const NONE =
  "Nothing is scheduled. Ask in the chat, as in “Every Monday at 8, email me last week's figures”.";

/** @param {Chat} chat */
export function showSchedules(chat) {
  const dialog = new Dialog(chat, "Schedules", "wide");

  /** @param {Data} schedule */
  function row(schedule) {
    const { prompt, summary, status, owner, paused_because: why } = schedule;
    const path = `schedules/${schedule.id}`;
    const paused = status === "paused";
    const live = paused || status === "active";
    const toggle = () => dialog.attempt(() => chat.api.call("PATCH", path, { paused: !paused }).then(load));
    const runNow = async () => {
      if (await dialog.attempt(() => chat.api.call("POST", `${path}/occurrences`))) showRuns(chat, path);
    };
    const cancel = () =>
      confirm(chat, "Cancel this schedule?", prompt, "Cancel it", () =>
        chat.api.call("DELETE", path).then(load),
      );
    const state = status !== "active" && words(status);
    return item(
      prompt,
      [state, summary, why, owner !== chat.profile.email && owner].filter(Boolean).join(" · "),
      live && button("Run now", runNow, "quiet"),
      live && button(paused ? "Resume" : "Pause", toggle, "quiet"),
      button("History", () => showRuns(chat, path), "quiet"),
      live && iconButton("trash", `Cancel “${prompt}”`, cancel),
    );
  }

  async function load() {
    dialog.show(listOf((await chat.api.get("schedules?limit=500")).results.map(row), NONE));
  }

  dialog.attempt(load);
}

/** @param {Chat} chat @param {string} path */
function showRuns(chat, path) {
  const dialog = new Dialog(chat, "Latest runs");

  /** @param {string} runId */
  async function open(runId) {
    chat.open((await chat.api.get(`runs/${runId}`)).conversation_id);
    for (const each of chat.frame.querySelectorAll("dialog")) each.close();
    chat.panels.dismiss();
    chat.sidebar.refresh();
  }

  /** @param {Data} occurrence */
  const row = ({ due_at, status, error, answer, run_id }) =>
    item(
      moment(due_at),
      [words(status), error].filter(Boolean).join(" · "),
      answer && button("Open", () => dialog.attempt(() => open(run_id)), "quiet"),
    );

  async function load() {
    const { results } = await chat.api.get(`${path}/occurrences?limit=50`);
    dialog.show(listOf(results.map(row), "It has not run yet."));
  }

  dialog.offer(button("Refresh", () => dialog.attempt(load)));
  dialog.attempt(load);
}
