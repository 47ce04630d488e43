// Pinning a figure, a table or a chart of an answer.

/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Data } from "../types.js" */
/** @import { Board } from "./types.js" */
import { ApiError } from "../api.js";
import { button, fill, h, icon } from "../dom.js";
import { messageOf, rowCount, words } from "../format.js";
import { t } from "../i18n.js";
import { recall, remember } from "../stored.js";
import { Dialog, item, listOf } from "../views/dialog.js";
import { choice, field, offerForm, TITLE_CHARS, titleInput } from "./fields.js";
import { lastBoardKey, listBoards, showBoards } from "./list.js";

/** @typedef {{title?: string, result: string, display?: Data, cell?: [number, number]}} Pinned */

/** One at a time, so that two first pins don't each start a board. */
let pinning = Promise.resolve();

/**
 * One click pins it to the board that the member used last.
 * @param {Chat} chat @param {Turn} turn @param {Pinned} what @param {string} [label]
 */
export function pinButton(chat, turn, what, label = t("Pin to board")) {
  const tile = {
    ...what,
    title: [...(what.title || turn.question)].slice(0, TITLE_CHARS).join(""),
    run_id: turn.id,
  };
  const outcome = h("span", { class: "hint", role: "status" });
  const start = button(
    label,
    () => {
      start.disabled = true;
      pinning = pinning.then(pin);
    },
    "quiet",
  );
  start.prepend(icon("pin"));
  const element = h("span", { class: "pin" }, start, outcome);

  async function pin() {
    try {
      const own = (await listBoards(chat)).filter((board) => board.mine);
      // Colleagues would read its title at once, so a shared board is only ever chosen by hand.
      const unshared = own.filter((board) => !board.shared);
      const last = unshared.find((board) => board.id === recall("localStorage", lastBoardKey(chat)));
      await pinTo(
        last ?? unshared.at(0) ?? (await chat.api.call("POST", "boards", { title: t("My board") })),
      );
    } catch (error) {
      start.disabled = false;
      const cannot = t("This can't be worked out again, so it can't be on a board.");
      outcome.textContent = error instanceof ApiError && error.status === 422 ? cannot : messageOf(error);
    }
  }

  /** @param {Board} board */
  async function pinTo(board) {
    const { id } = await chat.api.call("POST", `boards/${board.id}/tiles`, tile);
    remember("localStorage", lastBoardKey(chat), board.id);
    const open = button(t("Open the board"), () => showBoards(chat, board.id), "quiet");
    outcome.textContent = t("Pinned to “{title}”.", { title: board.title });
    start.remove();
    fill(
      element,
      outcome,
      open,
      button(t("Change"), () => change(board, id), "quiet"),
    );
    return id;
  }

  /** @param {Board} board @param {string} tileId */
  function change(board, tileId) {
    const dialog = new Dialog(chat, t("Pin to board"));
    dialog.attempt(async () => {
      const own = (await listBoards(chat)).filter((each) => each.mine);
      const labelOf = (/** @type {Board} */ { title, shared }) =>
        shared ? t("{title} (shared)", { title }) : title;
      const where = choice(
        own.map((each) => [each.id, labelOf(each)]),
        board.id,
      );
      const title = titleInput(tile.title);
      offerForm(dialog, [field(t("Title"), title), field(t("Board"), where)], t("Save"), async () => {
        tile.title = title.value;
        if ((await pinTo(own[where.selectedIndex])) === tileId) return;
        await chat.api.call("DELETE", `boards/${board.id}/tiles/${tileId}`);
      });
    });
  }

  return element;
}

/** The ids of the results that are cited inside it. @param {ParentNode} part */
export function citedIn(part) {
  return [...part.querySelectorAll("[data-result]")].map((each) => String(each.getAttribute("data-result")));
}

/** For under an answer. Its tables and charts have their own. @param {Chat} chat @param {Turn} turn @param {Element} answer */
export function pinForAnswer(chat, turn, answer) {
  const results = [...new Set(citedIn(answer))];
  if (results.length === 1)
    return !answer.querySelector(".pin, .drawn, img") && pinButton(chat, turn, { result: results[0] });
  return results.length > 1 && button(t("Pin to board…"), () => chooseResult(chat, turn, results), "quiet");
}

/** @param {Chat} chat @param {Turn} turn @param {string[]} ids */
function chooseResult(chat, turn, ids) {
  const dialog = new Dialog(chat, t("Pin to board"));
  dialog.attempt(async () => {
    const path = `conversations/${chat.conversation.id}/results`;
    const results = await Promise.all(ids.map((id) => chat.api.get(`${path}/${id}`)));
    const items = results.map(({ id, columns, row_count: count, truncated }) => {
      const title = columns.map(words).join(", ");
      return item(title, rowCount(count, truncated), pinButton(chat, turn, { title, result: id }));
    });
    dialog.show(listOf(items, ""));
  });
}
