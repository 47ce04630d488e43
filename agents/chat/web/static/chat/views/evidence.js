/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Figure, Result } from "../types.js" */
import { pinButton } from "../boards/pin.js";
import { h, note } from "../dom.js";
import { asLines, moment, rowCount, withLocalDates, words } from "../format.js";
import { said, t } from "../i18n.js";
import { Dialog } from "./dialog.js";
import { origins } from "./origins.js";
import { dataTable } from "./table.js";

/**
 * Where an answer's figures and results are read from. Only one of the member's own has its `turn`.
 * @typedef {{title: string, turn?: Turn, figure: (index: string) => Promise<Figure>, result: (id: string) => Promise<Result>}} Evidence
 */

/** Of the open conversation. @param {Chat} chat @param {Turn} [turn] Needed for its figures. @returns {Evidence} */
export function evidenceOf({ api, conversation, title }, turn) {
  return {
    title,
    turn,
    figure: (index) => api.get(`runs/${turn?.id}/figures/${index}`),
    result: (id) => api.get(`conversations/${conversation.id}/results/${id}`),
  };
}

/** @param {Chat} chat @param {Evidence} evidence @param {string} index */
export function showFigure(chat, evidence, index) {
  const dialog = new Dialog(chat, t("Where this figure came from"), "wide");
  dialog.attempt(async () => {
    const { text, result, reason, match, cells } = await evidence.figure(index);
    if (!result) {
      const doubt = t(
        "{figure} is unverified: the data that was looked up doesn't confirm it. Check it before you rely on it.",
        { figure: text },
      );
      // The reason names results by their ids.
      dialog.show(
        note(doubt, "warn"),
        !chat.isPlain && h("p", { class: "hint", lang: "en" }, `It ${reason}.`),
      );
      return;
    }
    const verdict = note(whatWasChecked(text, match, cells.length));
    dialog.show(verdict, ...described(chat, evidence, await evidence.result(result), cells, text));
    const cell = cells.length === 1 ? cells[0] : undefined;
    if (cell && evidence.turn)
      dialog.offer(pinButton(chat, evidence.turn, { result, cell }, t("Pin this figure")));
    dialog.element.querySelector("mark")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

/** @param {string} figure @param {Figure["match"]} match @param {number} cells How many are marked. */
function whatWasChecked(figure, match, cells) {
  if (!cells) return t("{figure} is the number of rows.", { figure });
  if (match === "placed") return t("{figure} was copied from the marked cell.", { figure });
  if (match === "named")
    return cells > 1
      ? t("{figure} matches the marked cells, which the answer names.", { figure })
      : t("{figure} matches the marked cell, which the answer names.", { figure });
  const found =
    cells > 1
      ? t("{figure} was found in the marked cells.", { figure })
      : t("{figure} was found in the marked cell.", { figure });
  return `${found} ${t("The answer doesn't name its row or column, so check that it means the same.")}`;
}

/** @param {Chat} chat @param {Evidence} evidence @param {string} id */
export function showResult(chat, evidence, id) {
  const dialog = new Dialog(
    chat,
    chat.isPlain ? t("The data behind this") : t("Result {id}", { id }),
    "wide",
  );
  dialog.attempt(async () => dialog.show(...described(chat, evidence, await evidence.result(id), [])));
}

/** @param {Chat} chat @param {Evidence} evidence @param {Result} result @param {[number, number][]} marked */
function described(chat, evidence, result, marked, figure = "") {
  const { id, source, columns, rows, metrics = [], truncated } = result;
  const about = [
    ...(chat.isPlain ? [] : [id, source]),
    // An export's one row is the count of those in its file.
    source !== "export" && rowCount(result.row_count, truncated),
    t("As of {time}", { time: moment(result.queried_at) }),
  ];
  const units = Object.fromEntries(metrics.map(({ name, unit }) => [name, unit]));
  return [
    basis(chat, result),
    ...origins(chat, result, (input) => showResult(chat, evidence, input)),
    result.query !== undefined && h("pre", { tabindex: 0 }, asLines(result.query)),
    truncated &&
      note(
        t("There were more rows than can be shown or downloaded here. Ask for an export to get them all."),
        "warn",
      ),
    h("p", { class: "hint" }, about.filter(Boolean).join(" · ")),
    dataTable({
      columns,
      rows,
      units,
      marked,
      digits: figure.replace(/\D/g, "").replace(/^0+/, "").length,
      name: evidence.title,
    }),
  ];
}

/** Who decided what the rows mean. @param {Chat} chat @param {Result} result */
function basis({ isPlain }, { basis, metrics = [], note: about }) {
  const origin = {
    query: isPlain
      ? t("The assistant chose how to work this out for your question. It is not one of the defined metrics.")
      : t("From a query written for this question, not from a defined metric."),
    verified: isPlain
      ? t("This was worked out in a way that was verified beforehand.")
      : t("From a verified query."),
    metric: "",
  }[basis ?? "metric"];
  const definitions = metrics.map(({ name, description, unit }) =>
    h(
      "p",
      {},
      h("strong", {}, words(name), unit && ` (${unit})`),
      h("span", { class: "badge good" }, t("Defined metric")),
      description && h("span", { class: "meaning" }, description),
    ),
  );
  const lines = [
    origin && h("p", {}, origin),
    ...definitions,
    about && h("p", { class: "hint" }, withLocalDates(said(about))),
  ];
  return lines.some(Boolean) && h("div", { class: "definitions" }, ...lines);
}
