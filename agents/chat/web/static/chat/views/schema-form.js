/** @import { Approval, Data, Schema } from "../types.js" */
import { h } from "../dom.js";
import { area, controlFor, essence } from "./controls.js";
import { inWords, isRecord, labelOf } from "./field-wording.js";

const DEEPEST = 3;
const MOST_FACTS = 12;
/** The summary of a schedule says these in words. */
const IN_THE_SUMMARY = ["id", "cron"];

/** @typedef {{path: string[], name: string, schema: Schema, value: unknown, required: boolean}} Argument */

/**
 * A form for a tool's arguments. A field that is not touched keeps its exact value, whatever its control
 * could express. The server has the last word on what is valid.
 * @param {Approval} approval @param {boolean} editable @param {string} zone
 */
export function schemaForm(approval, editable, zone) {
  const current = isRecord(approval.current) ? approval.current : {};
  const fields = argumentsIn(approval.schema, approval.arguments)
    .filter(({ value }) => editable || value !== undefined)
    .map((argument) => field(argument, editable, current, zone))
    .filter(
      ({ name, isSpeltOut }) =>
        isSpeltOut || !(approval.tool.endsWith("_schedule") && IN_THE_SUMMARY.includes(name)),
    );
  const others = fields.filter(({ value }) => value === undefined).map(({ element }) => element);
  const given = fields.filter(({ value }) => value !== undefined);
  return {
    element: h(
      "div",
      { class: "stack" },
      facts(approval.current, given, zone),
      ...given.map(({ element }) => element),
      others.length > 0 &&
        h("details", {}, h("summary", {}, "More options"), h("div", { class: "stack" }, ...others)),
    ),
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

/** @param {Argument} argument @param {boolean} editable @param {Data} current @param {string} zone */
function field(argument, editable, current, zone) {
  const { path, name, schema, value, required } = argument;
  const control = editable ? controlFor(name, schema, value, zone) : null;
  const input = control?.input ?? Object.assign(area(inWords(name, value, zone)), { readOnly: true });
  const state = () =>
    input instanceof HTMLInputElement && input.type === "checkbox" ? input.checked : input.value;
  const first = state();
  const within = path.slice(0, -1).filter((step) => step !== "body");
  const label = [...within.map((step) => labelOf(step)), control?.label ?? labelOf(name, schema)].join(": ");
  const was = [...within, name].reduce(
    (record, key) => (isRecord(record) ? record[key] : undefined),
    /** @type {unknown} */ (current),
  );
  const differs = was !== undefined && inWords(name, was, zone) !== inWords(name, value, zone);
  const help = control && (control.hint ?? schema.description);
  const element = h(
    "div",
    {},
    h("label", { class: "field" }, label, input),
    differs && h("p", { class: "before" }, `Before: ${inWords(name, was, zone)}`),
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
      const typed = state() === "" ? control?.empty : control?.read();
      if (typed === undefined && required) throw new RangeError("can't be empty");
      if (typed === undefined) delete holder[name];
      else holder[name] = typed;
    } catch (error) {
      throw new Error(`“${label}” ${error instanceof RangeError ? error.message : "must be valid JSON"}.`);
    }
  }

  return {
    ...argument,
    label,
    element,
    writeTo,
    isSpeltOut: Boolean(control?.label),
    touched: () => state() !== first,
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
