// What a column of a result holds, and so how its cells are shown and ordered.

import { asText, day, isNumeric, number } from "./format.js";
import { locale, t } from "./i18n.js";

/** @typedef {"amount" | "code" | "text"} Kind A code is a number that names something, as an id or a year does. */

const NAMES_A_CODE =
  /(^| )(u?id|key|year|yr|code|zip|postcode|phone|ref|reference|sku|no|nr|number)$|^(id|year) /;
const DATE = /^(\d{4}-\d\d-\d\d)(T00:00:00)?$/;
const TIME = /^(\d{4}-\d\d-\d\dT\d\d:\d\d(?::\d\d)?)(?:\.\d+)?(Z|[+-]\d\d:\d\d)?$/;

/** @param {string} name @param {unknown[]} values @returns {Kind} */
export function kindOf(name, values) {
  const given = values.filter((value) => value != null && value !== "");
  if (!given.length || !given.every(isNumeric)) return "text";
  const spaced = name.replace(/([a-z])([A-Z])/g, "$1 $2").replace(/[_.]+/g, " ");
  const whole = given.every((value) => !String(value).includes("."));
  const years = given.every((value) => /^(19|20)\d\d$/.test(String(value)));
  return whole && (years || NAMES_A_CODE.test(spaced.toLowerCase())) ? "code" : "amount";
}

/** @param {unknown} value @param {Kind} kind @param {string | null} [unit] */
export function cellText(value, kind, unit) {
  if (value == null) return "";
  if (kind === "amount" || (kind === "code" && unit)) return number(value, unit);
  if (typeof value === "boolean") return value ? t("Yes") : t("No");
  if (typeof value !== "string") return asText(value);
  const [, date] = value.match(DATE) ?? [];
  if (date) return day(date);
  const [, clock, offset] = value.match(TIME) ?? [];
  if (!clock || Number.isNaN(Date.parse(`${clock}Z`))) return value;
  // The clock as it is written, which is the tenant's. The browser's zone could put it on another day.
  const style = /** @type {const} */ ({ dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });
  return new Date(`${clock}Z`).toLocaleString(locale(), style) + (offset === "Z" ? " UTC" : "");
}

/** Rows' places in order, with empty cells last either way. @param {unknown[]} values @param {boolean} descending */
export function order(values, descending) {
  const numeric = values.every((value) => value == null || value === "" || isNumeric(value));
  const { compare } = new Intl.Collator(locale(), { numeric: true });
  /** @param {unknown} a @param {unknown} b */
  const ascending = (a, b) => {
    if (!numeric) return compare(asText(a), asText(b));
    // Numbers that a float can't tell apart still differ in their digits.
    return Number(a) - Number(b) || Math.sign(Number(a)) * compare(String(a), String(b));
  };
  const places = [...values.keys()];
  const isEmpty = (/** @type {number} */ at) => values[at] == null || values[at] === "";
  const full = places.filter((at) => !isEmpty(at));
  full.sort((a, b) => (descending ? -1 : 1) * ascending(values[a], values[b]));
  return [...full, ...places.filter(isEmpty)];
}
