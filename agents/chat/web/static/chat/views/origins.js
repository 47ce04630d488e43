/** @import { Chat } from "../chat.js" */
/** @import { Result } from "../types.js" */

import { button, h } from "../dom.js";
import { t } from "../i18n.js";
import { uploadCard } from "./upload.js";

/**
 * The way back from a result to those that it was made from, and to the member's own files.
 * @param {Chat} chat @param {Result} result @param {(id: string) => void} open
 */
export function origins(chat, { inputs = [], uploads = [] }, open) {
  /** @type {Record<string, string>} */
  const tools = { combine: t("a join or summary"), compute: t("a calculation") };
  const links = inputs.map(({ id, source }, at) => {
    const label = chat.isPlain
      ? t("Table {number}", { number: at + 1 })
      : `${id} · ${tools[source] ?? source}`;
    return button(label, () => open(id), "quiet link");
  });
  return [
    links.length > 0 &&
      h("div", { class: "chips origins" }, h("span", { class: "hint" }, t("Made from")), ...links),
    ...uploads.map((file) => uploadCard(chat, file)),
  ];
}
