// The inputs of the boards' small forms.

/** @import { Child } from "../dom.js" */
/** @import { Dialog } from "../views/dialog.js" */
import { button, h } from "../dom.js";

export const TITLE_CHARS = 200;

/** @param {string} label @param {HTMLElement} input */
export function field(label, input) {
  return h("label", { class: "field" }, label, input);
}

/** @param {string} value */
export function titleInput(value) {
  return h("input", { value, required: true, maxlength: TITLE_CHARS, dir: "auto" });
}

/** @param {[value: string, label: string][]} options @param {string} [chosen] */
export function choice(options, chosen) {
  return h(
    "select",
    {},
    ...options.map(([value, label]) => new Option(label, value, false, value === chosen)),
  );
}

/**
 * Fills a dialog with a form that Enter submits.
 * @param {Dialog} dialog @param {Child[]} fields @param {string} verb @param {() => Promise<unknown>} action
 * @param {...Child} others Buttons to stand before the verb's.
 */
export function offerForm(dialog, fields, verb, action, ...others) {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    dialog.finish(action);
  };
  const form = h("form", { class: "stack", submit }, ...fields, h("button", { hidden: true }));
  dialog.show(form);
  dialog.offer(
    ...others,
    button(verb, () => form.requestSubmit(), "primary"),
  );
  form.querySelector("input")?.focus();
}
