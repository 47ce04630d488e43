import { saveAs } from "./dom.js";
import { asText, isNumeric } from "./format.js";
import { locale } from "./i18n.js";

/** A spreadsheet runs a cell that starts so, as a formula. */
const FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;
const NEGATIVE = /^-[\d.,]+ ?%?$/;
/** Without it, Excel reads the file in the machine's old encoding. */
const BYTE_ORDER_MARK = "\ufeff";

/**
 * Where the decimal mark is a comma, spreadsheets expect semicolons.
 * @param {string} name @param {unknown[][]} lines
 * @param {boolean} [asWritten] The cells are a person's words, in which 1.234 may be over a thousand.
 */
export function downloadCsv(name, lines, asWritten = false) {
  const hasDecimalComma = (1.5).toLocaleString(locale()).includes(",");
  /** @param {unknown} value */
  const cell = (value) => {
    if (value == null) return "";
    if (!asWritten && isNumeric(value))
      return hasDecimalComma ? String(value).replace(".", ",") : String(value);
    const text = asText(value);
    return `"${FORMULA.test(text) && !NEGATIVE.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  };
  const text = lines.map((line) => `${line.map(cell).join(hasDecimalComma ? ";" : ",")}\r\n`).join("");
  const stem = name.replace(/[^\p{L}\p{N}]+/gu, " ").slice(0, 80);
  saveAs(`${stem.trim() || "table"}.csv`, new Blob([BYTE_ORDER_MARK, text]));
}
