/** @import { Child } from "../dom.js" */
import { cellText, kindOf, order } from "../cells.js";
import { downloadCsv } from "../csv.js";
import { button, fill, h, icon } from "../dom.js";
import { asText, number, words } from "../format.js";
import { t } from "../i18n.js";

const PAGE_ROWS = 100;

/**
 * A result's rows. `units` are by column name. It opens at the page of the first `marked` [row, column],
 * and shows at least `digits` significant digits of those.
 * @param {{columns: string[], rows: unknown[][], name: string, units?: Record<string, string | null | undefined>,
 *   marked?: [number, number][], digits?: number, pageRows?: number}} table
 */
export function dataTable({ columns, rows, name, units = {}, marked = [], digits = 20, pageRows }) {
  const values = columns.map((_, at) => rows.map((row) => row[at]));
  const kinds = columns.map((column, at) => kindOf(column, values[at]));
  const unitOf = new Map(Object.entries(units));
  const marks = new Set(marked.map(String));

  /** @param {number} row @param {number} column */
  function cell(row, column) {
    const value = rows[row][column];
    const side = kinds[column] === "text" ? null : "right";
    if (value == null)
      return h("td", { class: side }, h("span", { class: "hint", title: t("No value") }, "–"));
    const isMarked = marks.has(`${row},${column}`);
    // A marked cell is evidence, so it is never rounder than the figure that it bears out.
    const whole = Math.floor(Math.log10(Math.abs(Number(value)) || 1)) + 1;
    const decimals = Math.min(20, Math.max(2, digits - whole));
    const text =
      isMarked && kinds[column] === "amount"
        ? number(value, unitOf.get(columns[column]), {
            maximumFractionDigits: decimals,
            maximumSignificantDigits: undefined,
          })
        : cellText(value, kinds[column], unitOf.get(columns[column]));
    const title = text === asText(value) ? null : asText(value);
    return h("td", { class: side, title }, isMarked ? h("mark", {}, text) : text);
  }

  return sortableTable({
    name,
    headings: columns.map((column, at) => ({ label: words(column), right: kinds[at] !== "text" })),
    values,
    row: (at) => h("tr", {}, ...columns.map((_, column) => cell(at, column))),
    lines: (places) => [columns, ...places.map((at) => rows[at])],
    showing: marked[0]?.[0],
    pageRows,
  });
}

/**
 * Sorts, pages and downloads rows that its caller draws. `values` has what each column is sorted by.
 * @param {{name: string, headings: {label: string, right: boolean, content?: Node[]}[], values: unknown[][],
 *   row: (at: number) => Child, lines: (places: number[]) => unknown[][], foot?: HTMLElement,
 *   asWritten?: boolean, showing?: number, pageRows?: number}} table
 */
export function sortableTable({
  name,
  headings,
  values,
  row,
  lines,
  foot,
  asWritten,
  showing = 0,
  pageRows = PAGE_ROWS,
}) {
  const total = values[0]?.length ?? 0;
  let places = [...Array(total).keys()];
  let start = 0;
  const body = h("tbody");
  const place = h("span", { class: "hint", role: "status" });
  const previous = button(t("Previous"), () => turnTo(start - pageRows), "quiet");
  const next = button(t("Next"), () => turnTo(start + pageRows), "quiet");
  const titles = headings.map(({ label, right, content }, at) => {
    const side = right ? "right" : null;
    if (!label && !content) return h("td", { class: side });
    // A button can't hold another, such as a figure.
    const attributes = {
      type: "button",
      class: "sort",
      "aria-label": content && t("Sort"),
      click: () => sortBy(at),
    };
    const sorter = h("button", attributes, !content && label, icon("sort"));
    return h("th", { scope: "col", class: side }, ...(content ?? []), total > 1 ? sorter : !content && label);
  });
  const table = h("table", {}, h("thead", {}, h("tr", {}, ...titles)), body, foot);
  const scroller = h("div", { class: "scroll", tabindex: 0 }, table);

  /** A third click gives back the order that the rows came in. @param {number} column */
  function sortBy(column) {
    const was = titles[column].ariaSort;
    const now = was ? (was === "ascending" ? "descending" : null) : "ascending";
    for (const [at, title] of titles.entries()) title.ariaSort = at === column ? now : null;
    places = now ? order(values[column], now === "descending") : [...Array(total).keys()];
    turnTo(0);
  }

  /** @param {number} first */
  function turnTo(first) {
    start = first;
    const page = places.slice(start, start + pageRows);
    fill(body, ...page.map(row));
    const range = { first: number(start + 1), last: number(start + page.length), total: number(total) };
    place.textContent = t("Rows {first} to {last} of {total}", range);
    previous.disabled = start === 0;
    next.disabled = start + pageRows >= total;
    scroller.scrollTop = 0;
  }

  const download = button(
    t("Download CSV"),
    () => downloadCsv(name, lines(places), asWritten),
    "quiet download",
  );
  download.prepend(icon("download"));
  download.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), true);
  turnTo(Math.floor(showing / pageRows) * pageRows);
  return h(
    "div",
    { class: "data-table" },
    scroller,
    h(
      "div",
      { class: "table-tools" },
      total > 0 ? download : h("span", { class: "hint" }, t("No rows")),
      total > pageRows && h("div", { class: "pager" }, previous, place, next),
    ),
  );
}
