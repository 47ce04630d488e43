// The boards, as a page over the chat.

/** @import { Chat } from "../chat.js" */
/** @import { Board, Place } from "./types.js" */
import { button, fill, h } from "../dom.js";
import { t } from "../i18n.js";
import { recall, remember } from "../stored.js";
import { Dialog } from "../views/dialog.js";
import { BoardView } from "./board.js";
import { field, offerForm, titleInput } from "./fields.js";

/** Where to pin next, and what to show first. @param {Chat} chat */
export const lastBoardKey = (chat) => `${chat.memberKey}:board`;
/** @param {Chat} chat */
const isOpenKey = (chat) => `${chat.memberKey}:boards-open`;

/** @param {Pick<Place, "api">} place @returns {Promise<Board[]>} */
export async function listBoards({ api }) {
  return (await api.get("boards?limit=500")).results;
}

/** After a reload, the member is where they were. @param {Chat} chat */
export function reopenBoards(chat) {
  if (recall("sessionStorage", isOpenKey(chat))) showBoards(chat);
}

/** @param {Chat} chat @param {string | null} [id] */
export function showBoards(chat, id = recall("localStorage", lastBoardKey(chat))) {
  if (chat.frame.querySelector("dialog.boards")) return;
  const dialog = new Dialog(chat, t("Boards"), "boards");
  /** @type {Place} */
  const place = {
    frame: chat.frame,
    api: chat.api,
    profile: chat.profile,
    converse(...question) {
      dialog.element.close();
      chat.converse(...question);
    },
  };
  const tabs = h("nav", { class: "board-tabs", "aria-label": t("Boards") });
  const stage = h("div");
  /** @type {BoardView | null} */
  let view = null;

  /** @param {string | null} wanted */
  async function open(wanted) {
    const boards = await listBoards(place);
    const shown = boards.find((board) => board.id === wanted) ?? boards.at(0);
    const hadFocus = tabs.matches(":focus-within");
    const tab = (/** @type {Board} */ { id, title }) => {
      const click = () => dialog.attempt(() => open(id));
      return h(
        "button",
        { type: "button", "aria-current": String(id === shown?.id), dir: "auto", click },
        title,
      );
    };
    fill(tabs, ...boards.map(tab), button(t("New board"), create, "quiet"));
    if (hadFocus) /** @type {HTMLElement} */ (tabs.querySelector('[aria-current="true"]'))?.focus();
    if (shown && view?.path === `boards/${shown.id}`) return;
    view?.close();
    view = shown ? new BoardView(place, shown.id, { changed: () => open(shown.id) }) : null;
    const advice = t("A board keeps answers up to date. Pin one from the chat, or ask for a board in words.");
    fill(stage, view?.element ?? h("p", { class: "hint" }, advice));
    if (shown) remember("localStorage", lastBoardKey(chat), shown.id);
  }

  function create() {
    const title = titleInput("");
    offerForm(new Dialog(chat, t("New board")), [field(t("Title"), title)], t("Create"), async () =>
      open((await chat.api.call("POST", "boards", { title: title.value })).id),
    );
  }

  remember("sessionStorage", isOpenKey(chat), "yes");
  dialog.element.addEventListener("close", () => {
    view?.close();
    remember("sessionStorage", isOpenKey(chat), "");
  });
  dialog.show(tabs, stage);
  dialog.attempt(() => open(id));
}
