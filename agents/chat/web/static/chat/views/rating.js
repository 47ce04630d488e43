/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */

import { button, h, iconButton } from "../dom.js";
import { t } from "../i18n.js";
import { Dialog } from "./dialog.js";

/** @param {Chat} chat @param {Turn} turn */
export function ratingButtons(chat, turn) {
  const shared = t("Your admins will see this question and its answer.");
  const buttons = {
    up: iconButton("up", t("Good answer"), () =>
      chat.attempt(() => rate(turn.rating === "up" ? null : "up")),
    ),
    down: iconButton("down", t("Bad answer"), () =>
      turn.rating === "down" ? chat.attempt(() => rate(null)) : askWhy(),
    ),
  };

  function draw() {
    for (const [score, each] of Object.entries(buttons))
      each.setAttribute("aria-pressed", String(turn.rating === score));
  }

  /** @param {string | null} score @param {string} [comment] */
  async function rate(score, comment) {
    await chat.api.call(
      score ? "PUT" : "DELETE",
      `runs/${turn.id}/rating`,
      score ? { score, comment } : undefined,
    );
    turn.rating = score;
    draw();
  }

  function askWhy() {
    const dialog = new Dialog(chat, t("What was wrong?"));
    const comment = h("textarea", { rows: 3, maxlength: 2000 });
    dialog.show(
      h("label", { class: "field" }, t("Comment (optional)"), comment),
      h("p", { class: "hint" }, shared),
    );
    dialog.offer(button(t("Send"), () => dialog.finish(() => rate("down", comment.value)), "primary"));
    comment.focus();
  }

  buttons.up.title = `${t("Good answer")}. ${shared}`;
  draw();
  return [buttons.up, buttons.down];
}
