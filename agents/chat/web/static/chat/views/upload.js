/** @import { Chat } from "../chat.js" */
/** @import { Child } from "../dom.js" */
/** @import { Artifact } from "../types.js" */

import { button, h, icon } from "../dom.js";
import { size } from "../format.js";
import { plural, t } from "../i18n.js";
import { openFile, pathOf } from "../private-files.js";
import { noteList } from "./table-lines.js";
import { TABLE, TablePreview } from "./table-preview.js";

/** An attached file, with the notes on how it was read. @param {Chat} chat @param {Artifact} file @param {Child} [action] */
export function uploadCard(chat, file, action) {
  const { rows, notes = [] } = file.details;
  const save = () => chat.attempt(() => openFile(chat.api, pathOf(file.url)));
  const chip = h(
    "span",
    { class: "chip" },
    icon("file"),
    h("span", {}, h("button", { type: "button", title: t("Open the file"), click: save }, file.name)),
    h("small", {}, typeof rows === "number" ? plural(rows, "{count} row", "{count} rows") : size(file.size)),
    action,
  );
  const check = button(t("Preview"), () => TablePreview.ofAttached(chat, file), "quiet link");
  check.setAttribute("aria-label", t("Preview {name}", { name: file.name }));
  return h(
    "div",
    { class: "upload" },
    h("div", { class: "chips" }, chip, TABLE.test(file.name) && check),
    noteList(notes),
  );
}
