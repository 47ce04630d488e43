/** @import { Chat } from "../chat.js" */
/** @import { Result } from "../types.js" */
import { button, h } from "../dom.js";
import { uploadCard } from "./upload.js";

/** @type {Record<string, string>} */
const TOOLS = { combine: "a join or summary", compute: "a calculation" };

/**
 * The way back from a result to those that it was made from, and to the member's own files.
 * @param {Chat} chat @param {Result} result @param {(chat: Chat, id: string) => void} open
 */
export function origins(chat, { inputs = [], uploads = [] }, open) {
  const links = inputs.map(({ id, source }) =>
    button(`${id} · ${TOOLS[source] ?? source}`, () => open(chat, id), "quiet link"),
  );
  return [
    links.length > 0 &&
      h("div", { class: "chips origins" }, h("span", { class: "hint" }, "Made from"), ...links),
    ...uploads.map((file) => uploadCard(chat, file)),
  ];
}
