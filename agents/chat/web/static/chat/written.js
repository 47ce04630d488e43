// A table in an answer holds only text, as the model wrote it. This finds the order that the text stands for.

import { isNumeric } from "./format.js";
import { locale } from "./i18n.js";

const AMOUNT = /^([-+]?)([^\d-]{0,4})(-?)(\d[\d.,]*)(\D{0,24})$/;
/** @type {Record<string, number>} */
const SCALES = {
  k: 1e3,
  K: 1e3,
  M: 1e6,
  mn: 1e6,
  Mio: 1e6,
  million: 1e6,
  B: 1e9,
  bn: 1e9,
  Mrd: 1e9,
  billion: 1e9,
};
/** @type {Record<string, number>} */
const SECONDS = { second: 1, minute: 60, hour: 3600, day: 86_400 };
const NOTHING = /^([-–—]?|none|n\/a)$/i;

/** What to sort each cell of a column by: numbers, dates or the text itself. @param {string[]} cells */
export function sortKeys(cells) {
  const texts = cells.map((text) => (NOTHING.test(text) ? null : text));
  const [decimal, months] = [decimalMarkOf(cells), monthNames()];
  /** @type {((text: string) => number | string | undefined)[]} */
  const readers = [(text) => dateIn(text, months), (text) => amountIn(text, decimal)];
  for (const read of readers) {
    const keys = texts.map((text) => text && read(text));
    if (!keys.includes(undefined)) return keys;
  }
  return texts;
}

/** One cell, such as 2.5, can settle what 1.234 means in another. @param {string[]} cells */
function decimalMarkOf(cells) {
  const joined = cells.join("|");
  const telling = joined.match(/\d([.,])(?:\d{1,2}|\d{4,})(?!\d)/) ?? joined.match(/(?<![\d.,])0([.,])\d/);
  if (telling) return telling[1];
  // Thousands are far likelier than three decimals.
  return /\d,\d{3}/.test(joined) ? "." : ",";
}

/** @param {string} text @param {string} decimal */
function amountIn(text, decimal) {
  if (isNumeric(text) && !text.includes(".")) return text; // A float would lose a long id's last digits.
  const compact = text.replace(/[−–]/g, "-").replace(/[\s'’]/g, "");
  const [, sign, before, innerSign, digits, after] = compact.match(AMOUNT) ?? [];
  // Letters in front make it a name, unless they are a currency's.
  if (!digits || (/\p{L}/u.test(before) && !/^([A-Z]{3}|[A-Z]{1,2}\$)$/.test(before))) return undefined;
  const value = Number(digits.replaceAll(decimal === "." ? "," : ".", "").replace(",", "."));
  const word = after.match(/^[A-Z]?[a-z]+|^[A-Z](?![A-Z])/)?.[0] ?? "";
  const scale = SCALES[word] ?? SECONDS[word.replace(/s$/, "")] ?? 1;
  const isNegative = [sign, innerSign].includes("-") || before.includes("(");
  return Number.isNaN(value) ? undefined : value * Number(scale) * (isNegative ? -1 : 1);
}

/** In English and in the member's language, long and short. */
function monthNames() {
  /** @type {Map<string, number>} */
  const names = new Map();
  for (const tag of ["en", locale()]) {
    for (const month of /** @type {const} */ (["long", "short"])) {
      const { format } = new Intl.DateTimeFormat(tag, { month });
      for (let at = 0; at < 12; at++)
        names.set(format(new Date(2000, at)).toLowerCase().replace(".", ""), at + 1);
    }
  }
  return names;
}

/** As a number such as 20260301. @param {string} text @param {Map<string, number>} months */
function dateIn(text, months) {
  const [, dotted, inMonth] = text.match(/^(\d\d?)\.(\d\d?)\.\d{4}$/) ?? [];
  const quarter = text.match(/^[QT]([1-4])\b/)?.[1];
  const named = (text.toLowerCase().match(/\p{L}+/gu) ?? [])
    .map((word) => months.get(word))
    .findLast(Boolean);
  const month = Number(inMonth ?? quarter ?? named);
  // "April Smith" is no date.
  if (!month || !(/\d/.test(text) || months.has(text.toLowerCase()))) return undefined;
  const [year, day] = [/\b\d{4}\b/, /\b\d\d?\b/].map((digits) => Number(text.match(digits)?.[0] ?? 0));
  return year * 10_000 + month * 100 + Number(dotted ?? day);
}
