/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Figure, Result } from "../types.js" */
import { button, fill, h, note } from "../dom.js";
import { asLines, asText, counted, moment, words } from "../format.js";
import { Dialog } from "./dialog.js";
import { origins } from "./origins.js";

const PAGE_ROWS = 100;

/** @param {Chat} chat @param {Turn} turn @param {string} index */
export function showFigure(chat, turn, index) {
  const dialog = new Dialog(chat, "Where this figure came from", "wide");
  dialog.attempt(async () => {
    /** @type {Figure} */
    const { text, result, reason, match, cells } = await chat.api.get(`runs/${turn.id}/figures/${index}`);
    if (!result) {
      dialog.show(note(`${text} is unverified: it ${reason}. Check it before you rely on it.`, "warn"));
      return;
    }
    const verdict = note(`${text} ${whatWasChecked(match, cells.length)}`);
    dialog.show(verdict, ...described(chat, await load(chat, result), cells));
    dialog.element.querySelector("mark")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

/** @param {Figure["match"]} match @param {number} cells How many are marked. */
function whatWasChecked(match, cells) {
  const which = cells > 1 ? "the marked cells" : "the marked cell";
  if (!cells) return "is the number of rows.";
  if (match === "placed") return "was copied from the marked cell.";
  if (match === "named") return `matches ${which}, which the answer names.`;
  return `was found in ${which}. The answer doesn't name its row or column, so check that it means the same.`;
}

/** @param {Chat} chat @param {string} id */
export function showResult(chat, id) {
  const dialog = new Dialog(chat, `Result ${id}`, "wide");
  dialog.attempt(async () => dialog.show(...described(chat, await load(chat, id), [])));
}

/** @param {Chat} chat @param {string} id @returns {Promise<Result>} */
function load(chat, id) {
  return chat.api.get(`conversations/${chat.conversation.id}/results/${id}`);
}

/** @param {Chat} chat @param {Result} result @param {[number, number][]} cells */
function described(chat, result, cells) {
  const rows = counted(result.row_count, "row") + (result.truncated ? ", cut short" : "");
  return [
    h("p", { class: "hint" }, [result.id, result.source, rows, moment(result.queried_at)].join(" · ")),
    ...basis(result),
    ...origins(chat, result, showResult),
    result.query !== undefined && h("pre", { tabindex: 0 }, asLines(result.query)),
    ...table(result, cells),
  ];
}

/** Who decided what the rows mean. @param {Result} result */
function basis({ basis, metrics = [], note: about }) {
  if (basis === "query")
    return [h("p", {}, "From a query written for this question, not from a defined metric.")];
  if (basis === "verified") return [h("p", {}, "From a verified query.")];
  return [
    ...metrics.map(({ name, description, unit }) =>
      h(
        "p",
        {},
        "From the defined metric ",
        h("strong", {}, words(name)),
        unit && `, in ${unit}`,
        description ? `: ${description}` : ".",
      ),
    ),
    about && h("p", {}, about),
  ];
}

/** It opens at the page of the first marked cell. @param {Result} result @param {[number, number][]} cells */
function table({ columns, rows }, cells) {
  const marked = new Set(cells.map(String));
  const sides = columns.map((_, at) => (/^-?[\d.]+$/.test(asText(rows[0]?.[at] ?? "")) ? "right" : null));
  const body = h("tbody");
  const place = h("span", { class: "hint", role: "status" });
  const previous = button("Previous", () => turnTo(start - PAGE_ROWS));
  const next = button("Next", () => turnTo(start + PAGE_ROWS));
  let start = 0;

  /** @param {unknown} value @param {number} row @param {number} column */
  function cell(value, row, column) {
    const text = value === null ? h("span", { class: "hint" }, "null") : asText(value);
    return h("td", { class: sides[column] }, marked.has(`${row},${column}`) ? h("mark", {}, text) : text);
  }

  /** @param {number} first */
  function turnTo(first) {
    start = first;
    const page = rows.slice(start, start + PAGE_ROWS);
    fill(
      body,
      ...page.map((row, at) => h("tr", {}, ...row.map((value, column) => cell(value, start + at, column)))),
    );
    place.textContent = `Rows ${start + 1} to ${start + page.length}`;
    previous.disabled = start === 0;
    next.disabled = start + PAGE_ROWS >= rows.length;
  }

  turnTo(Math.floor((cells[0]?.[0] ?? 0) / PAGE_ROWS) * PAGE_ROWS);
  const titles = columns.map((name, at) => h("th", { scope: "col", class: sides[at] }, name));
  return [
    h("div", { class: "scroll", tabindex: 0 }, h("table", {}, h("thead", {}, h("tr", {}, ...titles)), body)),
    rows.length > PAGE_ROWS && h("div", { class: "actions" }, previous, place, next),
  ];
}
