// An alert in the member's language.

/** @import { Data } from "../types.js" */
import { asText, day, moment, number, words } from "../format.js";
import { plural, said, t } from "../i18n.js";

const HOUR = 60;
const DAY = 24 * HOUR;
const DAY_MS = DAY * 60_000;
const LISTED_VALUES = 3;

/** @param {number} minutes */
export function everyInWords(minutes) {
  if (minutes % DAY === 0) return plural(minutes / DAY, "Every day", "Every {count} days");
  if (minutes % HOUR === 0) return plural(minutes / HOUR, "Every hour", "Every {count} hours");
  return plural(minutes, "Every minute", "Every {count} minutes");
}

/** @param {Data} metric A body for `metrics/query`. */
export function watchedIn({ metrics, period, start, end, grain, by = [], filters = {} }) {
  // `end` is the day after the last.
  const last = end && day(new Date(Date.parse(end) - DAY_MS).toISOString());
  const parts = [
    words(metrics[0]),
    period && said(period),
    (start || end) && `${start ? day(start) : "…"} – ${last ?? "…"}`,
    grain && t("its latest period"),
    by.length > 0 && t("each {dimensions}", { dimensions: by.join(", ").replaceAll("_", " ") }),
    ...Object.entries(filters).map(([name, values]) => `${words(name)}: ${values.map(labelOf).join(", ")}`),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Data} alert */
export function ruleOf({ metric, above, below, unit }) {
  const values = { metric: watchedIn(metric), threshold: number(above ?? below, unit, { exact: true }) };
  return above === null ? t("{metric}: below {threshold}", values) : t("{metric}: above {threshold}", values);
}

/** Those that have crossed come first. @param {Data} alert */
export function valuesOf({ values, unit, checked_at }) {
  /** @type {Data[]} */
  const ranked = [...values].sort((one, other) => other.crossed - one.crossed);
  const shown = ranked
    .slice(0, LISTED_VALUES)
    .map(({ by, value }) => [by.map(labelOf).join(", "), number(value, unit)].filter(Boolean).join(": "));
  const more = values.length - LISTED_VALUES;
  if (more > 0) shown.push(plural(more, "{count} more", "{count} more"));
  return t("{values}, as of {time}", { values: shown.join(" · "), time: moment(checked_at) });
}

/** Its badge's text and class. @param {Data} alert */
export function standingOf({ status, state }) {
  /** @type {Record<string, [string, string]>} */
  const states = {
    unchecked: [t("Not checked yet"), ""],
    ok: [t("Not crossed"), "good"],
    crossed: [t("Crossed"), "bad"],
    early: [t("Waiting for the period to end"), ""],
    no_value: [t("No value"), "warn"],
    failing: [t("Can't be checked"), "warn"],
  };
  return status === "paused" ? [t("Paused"), ""] : states[state];
}

/** @param {unknown} value */
function labelOf(value) {
  return value === null ? t("None") : asText(value);
}
