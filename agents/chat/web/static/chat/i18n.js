// Interface text in the member's language. The English text is the key, and docs/languages.md has the rest.
// Call these while drawing, never as a module loads, and with literal text, which the extractor can find.

/** @typedef {Record<string, string | number>} Values */
/** @typedef {{language: string, messages: Record<string, string | Record<string, string>>}} Catalogue */

/** @type {Catalogue} */
const ENGLISH = { language: "en", messages: {} };
const PLACEHOLDER = /\{(\w+)\}/g;

let current = navigator.language;
let catalogue = ENGLISH;

/** The tag that numbers and dates follow, such as `de-CH`. A page has one at a time. */
export function locale() {
  return current;
}

/** @param {string} text @param {Values} [values] */
export function t(text, values = {}) {
  const found = catalogue.messages[text];
  return filled(typeof found === "string" ? found : text, values);
}

/** `{count}` is filled in. @param {number} count @param {string} one @param {string} many @param {Values} [values] */
export function plural(count, one, many, values = {}) {
  const forms = catalogue.messages[one];
  const form = typeof forms === "object" && forms[new Intl.PluralRules(catalogue.language).select(count)];
  return filled(form || (count === 1 ? one : many), { count: count.toLocaleString(current), ...values });
}

/** Takes up an element's locale. Await it before drawing. @param {HTMLElement} element */
export async function adoptLocale(element) {
  const asked = element.getAttribute("locale") || element.closest("[lang]")?.getAttribute("lang");
  current = Intl.getCanonicalLocales(asked || navigator.language)[0] ?? "en";
  catalogue = ENGLISH;
}

/** @param {string} text @param {Values} values */
function filled(text, values) {
  return text.replace(PLACEHOLDER, (whole, name) =>
    Object.hasOwn(values, name) ? String(values[name]) : whole,
  );
}

/** A sentence from the server. One that the catalogue lacks stays as it came. @param {string} sentence */
export function said(sentence) {
  return t(sentence);
}
