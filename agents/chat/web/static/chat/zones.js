// Times are shown and typed in the tenant's zone, as the answers give them, wherever the browser is.

import { locale, t } from "./i18n.js";

const MINUTE = 60_000;

/** @param {string} iso @param {string} timeZone */
export function momentIn(iso, timeZone) {
  const date = /** @type {const} */ ({ weekday: "short", day: "numeric", month: "short", year: "numeric" });
  const time = /** @type {const} */ ({ hour: "numeric", minute: "2-digit", timeZoneName: "short" });
  return new Date(iso).toLocaleString(locale(), { ...date, ...time, timeZone });
}

/** As a `datetime-local` input holds it. @param {string | number} when @param {string} timeZone */
export function wallClock(when, timeZone) {
  // Swedish writes dates in the order of ISO 8601.
  return new Date(when).toLocaleString("sv-SE", { timeZone }).replace(" ", "T");
}

/** Adds the zone's offset. Throws if the clocks skip that time. @param {string} wall @param {string} timeZone */
export function withOffset(wall, timeZone) {
  const whole = wall.length === 16 ? `${wall}:00` : wall;
  const asUtc = Date.parse(`${whole}Z`);
  for (const near of [asUtc - 24 * 60 * MINUTE, asUtc + 24 * 60 * MINUTE]) {
    const offset = Date.parse(`${wallClock(near, timeZone)}Z`) - near;
    if (wallClock(asUtc - offset, timeZone) === whole) {
      return whole + (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);
    }
  }
  throw new RangeError(t("is a time that the clocks skip"));
}
