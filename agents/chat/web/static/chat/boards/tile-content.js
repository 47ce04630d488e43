// What a tile shows, and what a reader must know about it.

/** @import { Tile } from "./types.js" */
import { cellText, kindOf } from "../cells.js";
import { chartView } from "../charts/chart.js";
import { h, note } from "../dom.js";
import { day, words } from "../format.js";
import { locale, t } from "../i18n.js";
import { dataTable } from "../views/table.js";
import { span } from "./periods.js";

const PAGE_ROWS = 50;

/** @param {Tile} tile */
export function contentOf(tile) {
  if (tile.status === "loading") return h("p", { class: "hint loading" }, t("Loading…"));
  if (tile.status !== "ok") return refusal(tile);
  if (tile.shown_as === "number") return numbers(tile);
  if (!tile.chart) return tableOf(tile);
  const units = new Set(Object.values(unitsOf(tile)));
  return chartView(tile.chart, tile.title, units.size === 1 ? [...units][0] : "");
}

/** @param {Tile} tile */
export function tableOf(tile) {
  const { columns = [], rows = [], title } = tile;
  return dataTable({ columns, rows, name: title, units: unitsOf(tile), pageRows: PAGE_ROWS });
}

/** Which days it covers, and whether those move on. @param {Tile} tile @param {boolean} boardHasPeriod */
export function datesOf({ status, dates, start, end, running, pinned_at: pinned }, boardHasPeriod) {
  if (status !== "ok") return [];
  const days = span(start, end);
  const covered = days && h("span", {}, running ? t("{days}, still running", { days }) : days);
  // Its title may name another period.
  if (days && boardHasPeriod) return [covered, h("span", { class: "badge good" }, t("The board's period"))];
  if (dates === "fixed") {
    const text = days ? t("Fixed dates") : t("Fixed dates, as pinned on {day}", { day: day(pinned) });
    return [covered, h("span", { class: "badge warn" }, text)];
  }
  return [
    covered,
    h("span", { class: "badge" }, dates === "none" ? t("No period") : t("Follows the calendar")),
  ];
}

/** @param {Tile} tile @param {boolean} boardHasPeriod */
export function caveatsOf(
  { status, truncated, unfiltered = [], holds_literals: typed, metric, cut_periods: cut = [] },
  boardHasPeriod,
) {
  if (status !== "ok") return [];
  const names = new Intl.ListFormat(locale()).format(unfiltered.map(words));
  const own = Object.entries(metric?.filters ?? {}).filter(([name]) => unfiltered.includes(name));
  return [
    truncated && t("Only the first rows are shown."),
    cut.includes("first") && t("Its first period is only partly covered."),
    cut.includes("last") && t("Its last period is only partly covered."),
    boardHasPeriod &&
      !(metric?.period || metric?.start || metric?.end) &&
      t("It ignores the board's period."),
    unfiltered.length > 0 &&
      (own.length
        ? t("It keeps its own filter, and ignores the board's on {names}.", { names })
        : t("It ignores the board's filter on {names}.", { names })),
    typed && t("Some of its values were written in when it was pinned, and never refresh."),
  ].flatMap((text) => (text ? [h("p", { class: "hint" }, text)] : []));
}

/** @param {Tile} tile */
function unitsOf({ metrics = [] }) {
  return Object.fromEntries(metrics.map(({ name, unit }) => [name, unit]));
}

/** @param {Tile} tile */
function numbers(tile) {
  const { columns = [], rows: [row] = [] } = tile;
  if (!row) return h("p", { class: "hint" }, t("No value"));
  const units = new Map(Object.entries(unitsOf(tile)));
  const figures = columns.map((column, at) => {
    // A single figure is an amount, even one that looks like a year.
    const kind = kindOf("", [row[at]]) === "text" ? "text" : "amount";
    const isLabel = kind === "text" && row[at] !== null && columns.length > 1;
    const text = cellText(row[at], kind, units.get(column)) || "–";
    const name = h("dt", { class: columns.length > 1 ? "hint" : "unseen" }, words(column));
    return h("div", {}, name, h("dd", { class: isLabel ? "" : "big", title: row[at] }, text));
  });
  return h("dl", { class: "numbers" }, ...figures);
}

/** @param {Tile} tile */
function refusal({ status, reason = "", cause }) {
  /** @type {Record<string, string>} */
  const why = {
    rights: t("It uses data that your rights don't include."),
    literals: t("It holds values from its author's own answer, which your rights don't cover."),
    attribute: t("Your account lacks a detail that says which data is yours. An administrator must set it."),
    unavailable: t("Its database can't be reached at the moment."),
    too_slow: t("It took too long to work out."),
    too_many_rows: t("It now rests on too many rows."),
    moved: t("It picks out rows, and those have changed. Ask again, and pin the new answer."),
    no_such_value: t("It is filtered by a value that its data doesn't have."),
    broken: t("It can no longer be worked out. Ask again, and pin the new answer."),
  };
  const isFailure = status === "failed";
  return h(
    "div",
    { class: "stack" },
    note(why[reason], isFailure ? "bad" : ""),
    isFailure && cause && h("details", {}, h("summary", {}, t("Details")), h("p", { class: "hint" }, cause)),
  );
}
