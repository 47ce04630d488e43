// The input for one argument, chosen by its schema and its value.

import { h } from "../dom.js";
import { asText } from "../format.js";
/** @import { Schema } from "../types.js" */
import { t } from "../i18n.js";
import { wallClock, withOffset } from "../zones.js";
import { isCents, isMoment } from "./field-wording.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Input */
/** @typedef {{input: Input, read: () => unknown, hint?: string, label?: string, empty?: unknown}} Control */

/** Without the choice of null. @param {Schema} whole @returns {Schema} */
export function essence(whole) {
  const choices = whole.anyOf?.filter((each) => each.type !== "null");
  return choices?.length === 1 ? { ...choices[0], ...whole } : whole;
}

/**
 * Its `empty` is what an emptied input stands for, if it can stand for anything.
 * @param {string} name @param {Schema} whole @param {unknown} value @param {string} zone @returns {Control}
 */
export function controlFor(name, whole, value, zone) {
  const schema = essence(whole);
  const takesNull = [whole, ...(whole.anyOf ?? [])].some((each) => [each.type].flat().includes("null"));
  return { empty: takesNull ? null : undefined, ...chosen(name, schema, value, zone) };
}

/** @param {string} name @param {Schema} schema @param {unknown} value @param {string} zone @returns {Control} */
function chosen(name, schema, value, zone) {
  const types = [schema.type ?? typeof value].flat();
  if (schema.enum) return choice(schema.enum, value);
  if (types.includes("boolean") && typeof (value ?? false) === "boolean") {
    const input = h("input", { type: "checkbox", checked: (value ?? schema.default) === true });
    return { input, read: () => input.checked };
  }
  if (types.some((type) => ["integer", "number"].includes(type)) && typeof (value ?? 0) === "number") {
    const isMoney = isCents(name, value);
    const shown = isMoney && value != null ? (Number(value) / 100).toFixed(2) : value;
    const input = h("input", { type: "number", step: isMoney ? "0.01" : "any", value: shown });
    // Its description would ask for cents, which is not what is typed here.
    if (isMoney) return { input, read: () => Math.round(input.valueAsNumber * 100), hint: "" };
    return { input, read: () => input.valueAsNumber };
  }
  const items = [value ?? []].flat();
  if (
    types.includes("array") &&
    schema.items?.type === "string" &&
    items.every((item) => typeof item === "string")
  ) {
    return list(items, types.includes("string"));
  }
  if (types.includes("string") && typeof (value ?? "") === "string")
    return text(schema, String(value ?? ""), zone);
  const input = area(value === undefined ? "" : JSON.stringify(value, null, 2));
  return { input, read: () => JSON.parse(input.value), hint: t("As JSON.") };
}

/** @param {unknown[]} options @param {unknown} value @returns {Control} */
function choice(options, value) {
  const labels = options.map((option) => (option === null ? "" : asText(option)));
  const shown = new Set([value == null ? "" : asText(value), ...labels]);
  const input = h("select", {}, ...[...shown].map((label) => new Option(label, label)));
  return { input, read: () => options[labels.indexOf(input.value)] };
}

/** @param {string[]} items @param {boolean} oneMayStandAlone @returns {Control} */
function list(items, oneMayStandAlone) {
  const input = area(items.join("\n"));
  // People write addresses with commas. Any other item may hold a comma of its own.
  const addresses = /^\s*([^\s,;@]+@[^\s,;@]+[\s,;]*)+$/;
  const lines = () =>
    input.value
      .split("\n")
      .flatMap((line) => (addresses.test(line) ? line.split(/[\s,;]+/) : [line.trim()]))
      .filter(Boolean);
  const read = () => (oneMayStandAlone && lines().length === 1 ? lines()[0] : lines());
  return { input, read, hint: t("One on each line."), empty: [] };
}

/** @param {Schema} schema @param {string} value @param {string} zone @returns {Control} */
function text(schema, value, zone) {
  if (isMoment(value) || (schema.format === "date-time" && !value)) {
    const input = h("input", {
      type: "datetime-local",
      value: value && wallClock(value, zone).replace(/:00$/, ""),
    });
    return {
      input,
      read: () => withOffset(input.value, zone),
      hint: t("In {zone} time.", { zone: zone.replaceAll("_", " ") }),
    };
  }
  if (schema.format === "date" || /^\d{4}-\d\d-\d\dT\d\d:\d\d$/.test(value)) {
    const input = h("input", { type: schema.format === "date" ? "date" : "datetime-local", value });
    if (input.value === value) return { input, read: () => input.value, hint: "" };
  }
  const input = area(value);
  const mayBeEmpty = !(schema.minLength || schema.pattern || schema.format);
  return { input, read: () => input.value, ...(mayBeEmpty && { empty: "" }) };
}

/** For a schedule of ours, whose summary says on which days. Null if it has no one time. @param {unknown} cron @returns {Control | null} */
export function timeOfDay(cron) {
  const [, minute, hour, days] = String(cron).match(/^(\d\d?) (\d\d?) (.+)$/) ?? [];
  if (!minute || !hour) return null;
  const input = h("input", { type: "time", value: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` });
  const read = () => `${Number(input.value.slice(3, 5))} ${Number(input.value.slice(0, 2))} ${days}`;
  return { input, read, label: t("Time"), hint: t("To change the days, reject this and ask again.") };
}

/** Never a one-line input, which would hide the end of what is being approved. @param {string} text */
export function area(text) {
  return h("textarea", { rows: Math.min(12, text.split("\n").length + Math.floor(text.length / 70)) }, text);
}
