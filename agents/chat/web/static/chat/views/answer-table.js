import { h } from "../dom.js";
import { sortKeys } from "../written.js";
import { sortableTable } from "./table.js";

const TOTAL = /^((grand )?total|gesamt|insgesamt|summe|overall)$/i;

/** A table of an answer, with its own cells, so that each figure keeps its mark. @param {HTMLTableElement} table @param {string} name */
export function answerTable(table, name) {
  const [head, ...rows] = table.rows;
  const last = rows.at(-1);
  const total = last && TOTAL.test(textOf(last.cells[0])) ? rows.pop() : undefined;
  const headings = [...head.cells].map((cell) => ({
    label: textOf(cell),
    right: cell.classList.contains("right"),
    content: cell.querySelector("button, a") ? [...cell.childNodes] : undefined,
  }));
  /** @param {HTMLTableRowElement} row */
  const line = (row) => [...row.cells].map((cell) => textOf(cell));
  const titles = line(head);
  return sortableTable({
    name,
    headings,
    values: headings.map((_, at) => sortKeys(rows.map((row) => textOf(row.cells[at])))),
    row: (at) => rows[at],
    lines: (places) => [titles, ...places.map((at) => line(rows[at])), ...(total ? [line(total)] : [])],
    asWritten: true,
    foot: total && h("tfoot", {}, total),
  });
}

/** Without its citations. @param {Element} cell */
function textOf(cell) {
  if (!cell.querySelector(".citation")) return (cell.textContent ?? "").trim();
  const copy = /** @type {Element} */ (cell.cloneNode(true));
  for (const citation of copy.querySelectorAll(".citation")) citation.remove();
  return (copy.textContent ?? "").trim();
}
