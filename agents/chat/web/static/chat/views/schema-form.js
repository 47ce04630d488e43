/** @import { Data, Schema } from "../types.js" */
import { h } from "../dom.js";
import { asText, words } from "../format.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Input */
/** @typedef {{input: Input, read: () => unknown, hint?: string}} Control */

/**
 * A form for a tool's arguments. A field that is not touched keeps its exact value, whatever its control
 * could express. The server has the last word on what is valid.
 * @param {Schema} schema @param {Data} values @param {boolean} editable
 */
export function schemaForm(schema, values, editable) {
  const properties = new Map(Object.entries(schema.properties ?? {}));
  const given = new Map(Object.entries(values));
  const names = new Set(
    [...properties.keys(), ...given.keys()].filter((name) => editable || given.has(name)),
  );
  const fields = [...names].map((name) => {
    const required = schema.required?.includes(name) ?? false;
    const control = controlFor(properties.get(name) ?? {}, given.get(name));
    const { input, hint } = control;
    const state = () =>
      input instanceof HTMLInputElement && input.type === "checkbox" ? input.checked : input.value;
    const first = state();
    if (!editable)
      input.setAttribute(
        typeof first === "boolean" || input.tagName === "SELECT" ? "disabled" : "readonly",
        "",
      );
    const label = h("label", { class: "field" }, words(name), input);
    const help = editable && (hint ?? properties.get(name)?.description);
    const element = h("div", {}, label, help && h("p", { class: "hint" }, help));
    return {
      name,
      required,
      element,
      control,
      blank: () => state() === "",
      touched: () => state() !== first,
    };
  });
  const others = fields.filter((field) => !given.has(field.name)).map((field) => field.element);
  return {
    element: h(
      "div",
      { class: "stack" },
      ...fields.filter((field) => given.has(field.name)).map((field) => field.element),
      others.length > 0 &&
        h("details", {}, h("summary", {}, "More options"), h("div", { class: "stack" }, ...others)),
    ),
    edited: () => fields.some((field) => field.touched()),
    read() {
      const result = new Map(given);
      for (const { name, required, control, blank } of fields.filter((field) => field.touched())) {
        try {
          if (blank() && !required) result.delete(name);
          else result.set(name, control.read());
        } catch {
          throw new Error(`“${words(name)}” must be valid JSON.`);
        }
      }
      return Object.fromEntries(result);
    },
  };
}

/** @param {Schema} whole @param {unknown} value @returns {Control} */
function controlFor(whole, value) {
  const choices = whole.anyOf?.filter((each) => each.type !== "null");
  const schema = choices?.length === 1 ? { ...whole, ...choices[0] } : whole;
  const types = [schema.type ?? typeof value].flat();
  const text = value == null ? "" : asText(value);
  if (schema.enum) {
    const labels = schema.enum.map((option) => asText(option));
    const input = h(
      "select",
      {},
      ...[...new Set([text, ...labels])].map((label) => new Option(label, label)),
    );
    return { input, read: () => schema.enum?.[labels.indexOf(input.value)] };
  }
  if (types.includes("boolean") && typeof (value ?? false) === "boolean") {
    const input = h("input", { type: "checkbox", checked: value === true });
    return { input, read: () => input.checked };
  }
  if (types.some((type) => ["integer", "number"].includes(type)) && typeof (value ?? 0) === "number") {
    const input = h("input", {
      type: "number",
      step: "any",
      value: text,
      min: schema.minimum,
      max: schema.maximum,
    });
    return { input, read: () => input.valueAsNumber };
  }
  const items = [value ?? []].flat();
  if (
    types.includes("array") &&
    schema.items?.type === "string" &&
    items.every((item) => typeof item === "string")
  ) {
    const input = area(items.join("\n"));
    const lines = () =>
      input.value
        .split("\n")
        .map((line) => line.trim())
        .filter(Boolean);
    const read = () => (types.includes("string") && lines().length === 1 ? lines()[0] : lines());
    return { input, read, hint: "One on each line." };
  }
  if (types.includes("string") && typeof (value ?? "") === "string") {
    const input = area(text);
    return { input, read: () => input.value };
  }
  const input = area(value === undefined ? "" : JSON.stringify(value, null, 2));
  return { input, read: () => JSON.parse(input.value), hint: "As JSON." };
}

/** Never a one-line input, which would hide the end of what is being approved. @param {string} text */
function area(text) {
  return h("textarea", { rows: Math.min(12, text.split("\n").length + Math.floor(text.length / 70)) }, text);
}
