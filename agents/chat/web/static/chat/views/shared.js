// What a colleague has shared, as its reader sees it.

/** @import { Chat } from "../chat.js" */
/** @import { Artifact, Data } from "../types.js" */
/** @import { Evidence } from "./evidence.js" */

import { ApiError } from "../api.js";
import { button, h, note } from "../dom.js";
import { moment } from "../format.js";
import { t } from "../i18n.js";
import { pathOf } from "../private-files.js";
import { answerFrom } from "./answer.js";
import { answerTable } from "./answer-table.js";
import { Dialog } from "./dialog.js";
import { showFigure, showResult } from "./evidence.js";
import { fileLink } from "./files.js";

export const PARAMETER = "descant-share";

/** A share's link names it in the page's address, until its reader closes it. @param {Chat} chat */
export function openLinkedShare(chat) {
  const id = new URLSearchParams(location.search).get(PARAMETER);
  if (id === null) return;
  const dialog = new Dialog(chat, t("Shared with you"), "wide shared");
  dialog.element.addEventListener("close", () => {
    const address = new URL(location.href);
    address.searchParams.delete(PARAMETER);
    history.replaceState(history.state, "", address);
  });
  dialog.attempt(async () => {
    const share = await chat.api.get(`shares/${encodeURIComponent(id)}`).catch((error) => {
      if (!(error instanceof ApiError && error.status === 404)) throw error;
    });
    if (share?.id) show(chat, dialog, share);
    else dialog.show(note(t("This is no longer shared, or the link is not whole."), "warn"));
  });
}

/** @param {Chat} chat @param {Dialog} dialog @param {Data} share */
function show(chat, dialog, share) {
  const { author, created_at, covered, question, turns } = share;
  const by = h(
    "p",
    { class: "hint" },
    t("Shared by {author} on {time}", { author, time: moment(created_at) }),
  );
  if (covered)
    dialog.show(by, ...turns.map((/** @type {Data} */ turn) => turnOf(chat, dialog, share.id, turn)));
  else
    dialog.show(
      by,
      question && h("article", {}, h("p", { class: "question", dir: "auto" }, question)),
      note(t("The answer may hold data that you don't have access to, so it is not shown.")),
    );

  function ask() {
    dialog.element.close();
    chat.open(null);
    chat.ask(question, null);
  }
  const label = covered ? t("Ask it again now") : t("Ask it with my own access");
  dialog.offer(question && button(label, ask, covered ? "" : "primary"));
}

/** @param {Chat} chat @param {Dialog} dialog @param {string} shareId @param {Data} turn */
function turnOf(chat, dialog, shareId, turn) {
  /** @type {Evidence} */
  const evidence = {
    title: turn.question,
    figure: async (index) => ({ cells: [], ...turn.figures[index] }),
    result: (id) => chat.api.get(`shares/${shareId}/results/${id}`),
  };
  /** @param {Event} event */
  function click({ target }) {
    const { figure, result } = (target instanceof Element && target.closest("button")?.dataset) || {};
    if (figure) showFigure(chat, evidence, figure);
    else if (result) showResult(chat, evidence, result);
  }
  const answer = answerFrom(chat, turn.html);
  for (const table of answer.querySelectorAll("table"))
    table.parentElement?.replaceWith(answerTable(table, turn.question));
  /** @type {Artifact[]} */
  const unnamed = turn.files.filter((/** @type {Artifact} */ file) => !turn.html.includes(pathOf(file.url)));
  return h(
    "article",
    {},
    h("p", { class: "question", dir: "auto" }, turn.question),
    h("div", { class: "answer", click }, answer),
    turn.partial && note(t("This answer is incomplete."), "warn"),
    unnamed.length > 0 &&
      h("div", { class: "chips" }, ...unnamed.map((file) => fileLink(chat, file, dialog))),
    h("p", { class: "hint" }, t("As of {time}", { time: moment(turn.created_at) })),
  );
}
