/** @import { Preview, PreviewLine } from "../types.js" */

import { h } from "../dom.js";
import { asText } from "../format.js";
import { t } from "../i18n.js";

/** @returns {Record<string, string>} */
const reasons = () => ({
  summary: t("Summary"),
  remark: t("Remark"),
  repeat: t("Repeated names"),
  empty: t("No values"),
  hidden: t("Hidden"),
  chosen: t("Left out"),
});
/** As many as the server sends of each row. */
const COLUMNS = 30;

/** @param {string[]} notes */
export function noteList(notes) {
  const items = notes.map((text) => h("li", {}, text.replaceAll("`", "")));
  return items.length > 0 && h("ul", { class: "remarks" }, ...items);
}

/**
 * A file's rows: as they were read, or else as they are written.
 * @param {Preview} preview @param {(number: number, used: boolean) => void} choose
 */
export function linesTable({ lines, columns, header_row: header }, choose) {
  const start = header ?? 0;
  const inside = lines.filter((line) => line.number >= start && line.left_out !== "remark");
  // A column that is empty throughout is not read, so it must not shift the rows that are shown as written.
  const places = [...Array(COLUMNS).keys()].filter((at) => inside.some((line) => line.cells[at]));
  const names = columns.slice(0, COLUMNS);
  const width = Math.max(names.length, places.length, 1);
  const first = lines.find((line) => line.values)?.values ?? [];
  const sides = first.map((value) => (/^-?[\d.]+$/.test(asText(value)) ? "right" : null));

  /** @param {PreviewLine} line */
  function row({ number, cells, values, left_out: reason }) {
    const above = number <= start;
    const box = h("input", {
      type: "checkbox",
      checked: !reason,
      "aria-label": t("Use row {number}", { number }),
    });
    box.addEventListener("change", () => choose(number, box.checked));
    const label = h("label", {}, Boolean(header) && !above && box, String(number));
    const tag = number === header ? t("Names") : reason && reasons()[reason];
    const texts = values?.map((value) => asText(value ?? "")) ?? places.map((at) => cells[at] ?? "");
    return h(
      "tr",
      { class: above || reason ? "aside" : null },
      h("td", {}, h("div", { class: "place" }, label, tag && h("span", { class: "badge" }, tag))),
      ...(number < start || reason === "remark"
        ? [h("td", { colspan: width }, cells.filter(Boolean).join(" · "))]
        : texts.map((text, at) => h("td", { class: sides[at] }, text))),
    );
  }

  const titles = [...Array(width).keys()].map((at) =>
    h("th", { scope: "col", class: sides[at] }, names[at] ?? t("Column {number}", { number: at + 1 })),
  );
  const head = h("thead", {}, h("tr", {}, h("th", { scope: "col" }, t("Row")), ...titles));
  return h("table", { class: "lines" }, head, h("tbody", {}, ...lines.map(row)));
}
