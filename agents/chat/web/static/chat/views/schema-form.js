/** @import { Approval, Data, Schema } from "../types.js" */
/** @import { Control } from "./controls.js" */

import { h } from "../dom.js";
import { t } from "../i18n.js";
import { area, controlFor, essence, timeOfDay } from "./controls.js";
import { holdsRounded, inWords, isRecord, labelOf } from "./field-wording.js";

const DEEPEST = 3;
const MOST_FACTS = 12;
const OUR_SCHEDULES = ["save_schedule", "cancel_schedule"];
/** The summary of a schedule says these in words. */
const IN_THE_SUMMARY = ["id", "cron"];

/** @typedef {{path: string[], name: string, schema: Schema, value: unknown, required: boolean}} Argument */

/**
 * A form for a tool's arguments. A field that is not touched keeps its exact value, whatever its control
 * could express. The server has the last word on what is valid.
 * @param {Approval} approval @param {boolean} mayEdit @param {string} zone
 */
export function schemaForm(approval, mayEdit, zone) {
  // An edit sends every argument back, and would send the rounded number.
  const editable = mayEdit && !holdsRounded(approval.arguments);
  const current = unwrapped(approval.current);
  const isSchedule = OUR_SCHEDULES.includes(approval.tool);
  const fields = argumentsIn(approval.schema, approval.arguments).flatMap((argument) => {
    const { name, schema, value } = argument;
    if (isSchedule && IN_THE_SUMMARY.includes(name)) {
      const time = editable && name === "cron" && timeOfDay(value);
      return time ? [field(argument, time, current, zone)] : [];
    }
    if (editable) return [field(argument, controlFor(name, schema, value, zone), current, zone)];
    return value === undefined ? [] : [field(argument, null, current, zone)];
  });
  const others = fields.filter(({ value }) => value === undefined).map(({ element }) => element);
  const given = fields.filter(({ value }) => value !== undefined);
  const element = h(
    "div",
    { class: "stack" },
    facts(current, given, zone),
    ...given.map(({ element }) => element),
    others.length > 0 &&
      h("details", {}, h("summary", {}, t("More options")), h("div", { class: "stack" }, ...others)),
  );
  element.addEventListener("input", () => {
    // What was read is about one record, and an edit may name another.
    const namesAnother = fields.some(
      (each) => approval.current_of?.includes(each.path[0] ?? "") && each.touched(),
    );
    for (const each of element.querySelectorAll(".facts, .before"))
      each.toggleAttribute("hidden", namesAnother);
  });
  return {
    element,
    edited: () => fields.some((each) => each.touched()),
    read() {
      const result = structuredClone(approval.arguments);
      for (const each of fields) if (each.touched()) each.writeTo(result);
      return result;
    },
    /** A refusal from the server, with labels in place of its keys. @param {string} message */
    explained(message) {
      const labels = new Map(fields.map(({ path, label }) => [path.join("."), label]));
      return message
        .replace("The arguments don't fit the tool. ", "")
        .replace(/`([^`]+?)(?:\.\d+)?`:?/g, (whole, key) =>
          labels.has(key) ? `“${labels.get(key)}”:` : whole,
        );
    },
  };
}

/** Without an envelope, such as `{"data": …}`. @param {unknown} reply @returns {unknown} */
function unwrapped(reply) {
  const [only, ...more] = isRecord(reply) ? Object.entries(reply) : [];
  return only && !more.length && isRecord(only[1]) && /^(data|result)$/.test(only[0]) ? only[1] : reply;
}

/** With objects, such as a request's body, taken apart. @param {Schema} whole @param {Data} values @param {string[]} above @returns {Argument[]} */
function argumentsIn(whole, values, above = []) {
  const schema = essence(whole);
  const properties = new Map(Object.entries(schema.properties ?? {}));
  const given = new Map(Object.entries(values));
  return [...new Set([...properties.keys(), ...given.keys()])].flatMap((name) => {
    const [path, own, value] = [[...above, name], properties.get(name) ?? {}, given.get(name)];
    const hasParts = isRecord(value)
      ? Object.keys(value).length > 0
      : value === undefined && essence(own).properties;
    if (hasParts && path.length < DEEPEST) return argumentsIn(own, value ?? {}, path);
    return [{ path, name, schema: own, value, required: schema.required?.includes(name) ?? false }];
  });
}

/** Without a control it can only be read. @param {Argument} argument @param {Control | null} control @param {unknown} current @param {string} zone */
function field(argument, control, current, zone) {
  const { path, name, schema, value, required } = argument;
  const input = control?.input ?? Object.assign(area(inWords(name, value, zone)), { readOnly: true });
  const state = () =>
    input instanceof HTMLInputElement && input.type === "checkbox" ? input.checked : input.value;
  const first = state();
  const within = path.slice(0, -1).filter((step) => step !== "body");
  const label = [...within.map((step) => labelOf(step)), control?.label ?? labelOf(name, schema)].join(": ");
  const was = [...within, name].reduce(
    (record, key) => (isRecord(record) ? record[key] : undefined),
    current,
  );
  const differs = was !== undefined && inWords(name, was, zone) !== inWords(name, value, zone);
  const help = control && (control.hint ?? schema.description);
  const element = h(
    "div",
    {},
    h("label", { class: "field" }, label, input),
    differs && h("p", { class: "before" }, t("Before: {value}", { value: inWords(name, was, zone) })),
    help && h("p", { class: "hint" }, help),
  );

  /** @param {Data} result */
  function writeTo(result) {
    let holder = result;
    for (const step of path.slice(0, -1)) {
      if (!Object.hasOwn(holder, step)) Object.defineProperty(holder, step, { value: {}, enumerable: true });
      holder = holder[step];
    }
    try {
      // A browser gives half a date, or a number that it can't read, as empty.
      if (input.validity.badInput) throw new RangeError(t("is not complete"));
      const typed = state() === "" ? control?.empty : control?.read();
      if (typed === undefined && required) throw new RangeError(t("can't be empty"));
      if (typed === undefined) delete holder[name];
      else holder[name] = typed;
    } catch (error) {
      throw new Error(
        t("“{label}” {fault}.", {
          label,
          fault: error instanceof RangeError ? error.message : t("must be valid JSON"),
        }),
      );
    }
  }

  return {
    ...argument,
    label,
    element,
    writeTo,
    touched: () => state() !== first || input.validity.badInput,
  };
}

/** What the form's own fields don't say of the record that is to change. @param {unknown} current @param {Argument[]} shown @param {string} zone */
function facts(current, shown, zone) {
  if (typeof current === "string") return h("p", { class: "facts summary" }, current);
  const others = Object.entries(isRecord(current) ? current : {})
    .filter(([, value]) => value != null && typeof value !== "object")
    .filter(
      ([key, value]) => !shown.some((each) => each.name === key || (key === "id" && each.value === value)),
    );
  const rows = others
    .slice(0, MOST_FACTS)
    .flatMap(([key, value]) => [h("dt", {}, labelOf(key)), h("dd", {}, inWords(key, value, zone))]);
  return rows.length > 0 && h("dl", { class: "facts" }, ...rows);
}
