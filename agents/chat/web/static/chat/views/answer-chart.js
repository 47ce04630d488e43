/** @import { Chat } from "../chat.js" */
/** @import { Sketch } from "../charts/types.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Data } from "../types.js" */
import { pinButton } from "../boards/pin.js";
import { chartView } from "../charts/chart.js";
import { button, h, icon } from "../dom.js";
import { t } from "../i18n.js";
import { save } from "../private-files.js";

/**
 * Drawn here in place of its picture, which is white and made for a wide page.
 * @param {Chat} chat @param {Sketch & {result?: string, display?: Data}} chart @param {string} path @param {Turn} [turn]
 */
export function answerChart(chat, chart, path, turn) {
  const { title = "", result, display } = chart;
  const download = button(
    t("Download picture"),
    () => chat.attempt(() => save(chat.api, path)),
    "quiet download",
  );
  download.prepend(icon("download"));
  download.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
  const pin = turn && result && pinButton(chat, turn, { title, result, display });
  return h(
    "div",
    { class: "drawn" },
    h("strong", { dir: "auto" }, title),
    chartView(chart, title),
    h("div", { class: "table-tools" }, download, pin),
  );
}
