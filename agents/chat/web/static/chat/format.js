import { locale, plural, t } from "./i18n.js";

const CURRENCIES = new Set(Intl.supportedValuesOf("currency"));
const DECIMAL = /^-?(0|[1-9]\d*)(\.\d+)?$/;

/** Decimals and very large integers travel as strings. With a leading zero, digits are text. @param {unknown} value */
export function isNumeric(value) {
  return typeof value === "string"
    ? DECIMAL.test(value)
    : Number.isFinite(value) || typeof value === "bigint";
}

/**
 * To two decimals, or three digits if that shows more. A unit scales nothing: 12 with `%` is 12%.
 * @param {unknown} value @param {string | null} [unit] A currency's code, `%`, or any word.
 * @param {Intl.NumberFormatOptions & {exact?: boolean}} [options] Such as `{notation: "compact"}`, for an axis.
 */
export function number(value, unit, { exact = false, ...options } = {}) {
  if (!isNumeric(value)) return value == null ? "–" : asText(value);
  const isMoney = CURRENCIES.has(unit ?? "");
  const isSmall = Number(value) !== 0 && Math.abs(Number(value)) < (isMoney ? 0.01 : 1);
  /** @type {Intl.NumberFormatOptions} */
  const style = {};
  if (isMoney) Object.assign(style, { style: "currency", currency: unit });
  if (unit === "%") Object.assign(style, { style: "unit", unit: "percent" });
  if (exact) style.maximumFractionDigits = 20;
  else if (isSmall) style.maximumSignificantDigits = 3;
  else if (!isMoney && !options.notation) style.maximumFractionDigits = 2;
  // A string is formatted digit for digit, without passing through a float.
  const text = new Intl.NumberFormat(locale(), { ...style, ...options }).format(
    /** @type {number} */ (value),
  );
  return unit && !style.style ? `${text}\u00a0${unit}` : text;
}

/** A calendar date, the same in every zone. @param {string} iso @param {Intl.DateTimeFormatOptions} [style] */
export function day(iso, style = { dateStyle: "medium" }) {
  const date = new Date(`${iso.slice(0, 10)}T00:00:00Z`);
  // A browser would read 30 February as a day in March.
  if (date.toJSON()?.slice(0, 10) !== iso.slice(0, 10)) return iso;
  return date.toLocaleDateString(locale(), { ...style, timeZone: "UTC" });
}

/** @param {string} text */
export function withLocalDates(text) {
  return text.replace(/\b\d{4}-\d\d-\d\d\b/g, (iso) => day(iso));
}

/** @param {number} count @param {boolean} [isCut] */
export function rowCount(count, isCut = false) {
  return isCut
    ? plural(count, "the first {count} row of more", "the first {count} rows of more")
    : plural(count, "{count} row", "{count} rows");
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000
    ? `${ms} ms`
    : `${number(ms / 1000, null, { minimumFractionDigits: 1, maximumFractionDigits: 1 })} s`;
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 2 ** 20) return t("{size} KB", { size: number(Math.ceil(bytes / 2 ** 10)) });
  return t("{size} MB", {
    size: number(bytes / 2 ** 20, null, { minimumFractionDigits: 1, maximumFractionDigits: 1 }),
  });
}

/** @param {string} iso */
export function moment(iso) {
  return new Date(iso).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });
}

/** JSON gets a space after each comma and colon, so that it can wrap. @param {unknown} value */
export function asText(value) {
  if (typeof value === "string") return value;
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");
}

/** A query or a tool's arguments, with a line for each key and each stage of a pipeline. @param {unknown} value */
export function asLines(value) {
  if (!value || typeof value !== "object") return asText(value);
  const lines = Object.entries(value).map(([key, item]) =>
    Array.isArray(item) && typeof item[0] === "object"
      ? [`${key}:`, ...item.map(asText)].join("\n  ")
      : `${key}: ${asText(item)}`,
  );
  return lines.join("\n");
}

/** `email_to` becomes "Email to". @param {string} name */
export function words(name) {
  return name.replace(/[_.]/g, " ").replace(/^./, (first) => first.toUpperCase());
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
