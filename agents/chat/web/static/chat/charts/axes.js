// Where ticks go, and what they say in the member's locale.

/** @import { Point, Sketch } from "./types.js" */
import { number } from "../format.js";
import { locale } from "../i18n.js";

/** At the charts' font size, an average character is about this wide. */
export const CHARACTER_PX = 7;

/** Round values that span the given ones. @param {number[]} values @param {number} count */
export function ticksFor(values, count) {
  const least = Math.min(...values);
  const most = Math.max(...values);
  const rough = (most - least || Math.abs(most) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * ([1, 2, 5].find((each) => each * power >= rough) ?? 10);
  const step = values.every(Number.isInteger) ? Math.max(1, round) : round;
  const first = Math.floor(least / step);
  const last = Math.max(first + 1, Math.ceil(most / step));
  return Array.from({ length: last - first + 1 }, (_, at) => Number(((first + at) * step).toPrecision(12)));
}

/** Short forms, unless two ticks would then read alike. @param {number[]} ticks */
export function amountLabels(ticks) {
  const short = ticks.map((tick) => number(tick, null, { notation: "compact", maximumSignificantDigits: 3 }));
  const isLarge = ticks.some((tick) => Math.abs(tick) >= 10_000);
  return isLarge && new Set(short).size === ticks.length ? short : ticks.map((tick) => number(tick));
}

/** Every x once, in the order in which they are drawn. @param {Sketch} sketch */
export function placesOf({ series, scale }) {
  const xs = [...new Set(series.flatMap(({ points }) => points.map(([x]) => x)))];
  if (scale === "category") return xs;
  if (scale === "period") return xs.sort();
  return xs.filter((x) => x !== null).sort((a, b) => measure(a) - measure(b));
}

/** @param {Point[0]} x A number, or a time in ISO 8601. */
export function measure(x) {
  return typeof x === "string" ? Date.parse(x) : Number(x);
}

/** How to name an x. @param {Sketch} sketch @returns {(x: Point[0]) => string} */
export function namer(sketch) {
  const xs = placesOf(sketch);
  if (sketch.scale === "number") {
    const areYears = xs.every((x) => /^(19|20)\d\d$/.test(String(x)));
    return (x) => (areYears ? String(x) : number(x));
  }
  if (sketch.scale !== "time") return String;
  const format = new Intl.DateTimeFormat(locale(), { ...timeStyle(xs.map(String)), timeZone: "UTC" });
  // The clock as it is written, which is the tenant's. The browser's zone could put it on another day.
  return (x) => format.format(new Date(`${String(x).slice(0, 19)}Z`));
}

/** @param {string[]} times @returns {Intl.DateTimeFormatOptions} */
function timeStyle(times) {
  const shareFirst = (/** @type {number} */ length) =>
    new Set(times.map((each) => each.slice(0, length))).size === 1;
  const date = /** @type {const} */ ({ day: "numeric", month: "short" });
  if (times.some((each) => each.slice(11, 16) !== "00:00")) {
    return { hour: "2-digit", minute: "2-digit", ...(!shareFirst(10) && date) };
  }
  if (times.length > 1 && times.every((each) => each.slice(5, 10) === "01-01")) return { year: "numeric" };
  if (times.every((each) => each.slice(8, 10) === "01")) return { month: "short", year: "numeric" };
  return shareFirst(4) ? date : { ...date, year: "numeric" };
}
