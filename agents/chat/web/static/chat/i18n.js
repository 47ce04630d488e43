// Interface text in the member's language. The English text is the key, and docs/languages.md has the rest.
// Call these while drawing, never as a module loads, and with literal text, which the extractor can find.

/** @typedef {Record<string, string | number>} Values */
/** @typedef {{language: string, messages: Map<string, string | Record<string, string>>, sentences: string[]}} Catalogue */

/** @type {Catalogue} */
const ENGLISH = { language: "en", messages: new Map(), sentences: [] };
const PLACEHOLDER = /\{(\w+)\}/g;
const PATIENCE_MS = 5000;
/** Longer text is no fixed sentence, and would be slow to search. */
const MOST_SAID = 2000;

let current = validTag(navigator.language) ?? "en";
let catalogue = ENGLISH;

/** The tag that numbers and dates follow, such as `de-CH`. A page has one at a time. */
export function locale() {
  return current;
}

/** That of the text, which is English if the locale has no catalogue. */
export function language() {
  return catalogue.language;
}

/** @param {string} text @param {Values} [values] */
export function t(text, values = {}) {
  return filled(translated(text), values);
}

/** `{count}` is filled in. @param {number} count @param {string} one @param {string} many @param {Values} [values] */
export function plural(count, one, many, values = {}) {
  const forms = catalogue.messages.get(one);
  const form = typeof forms === "object" && forms[new Intl.PluralRules(catalogue.language).select(count)];
  return filled(form || (count === 1 ? one : many), { count: count.toLocaleString(current), ...values });
}

/** Text from the server. Any sentence of it that the catalogue lacks stays as it came. @param {string} text */
export function said(text) {
  if (catalogue.messages.has(text) || text.length > MOST_SAID) return translated(text);
  let result = text;
  // The longest first, since a short one may be a part of another.
  for (const sentence of catalogue.sentences) {
    const literal = sentence.replace(/[.*+?^$()|[\]\\]/g, "\\$&");
    const pattern = new RegExp(
      `(?<=^|\\. )${literal.replace(PLACEHOLDER, "(?<$1>(?:(?!\\. ).)+?)")}(?= |$)`,
      "g",
    );
    result = result.replace(pattern, (...match) => filled(translated(sentence), Object(match.at(-1))));
  }
  return result;
}

/** Takes up an element's locale. Await it before drawing. @param {HTMLElement} element */
export async function adoptLocale(element) {
  const tag = localeOf(element);
  current = tag;
  const loaded = await load(tag).catch(() => ENGLISH);
  if (current === tag) catalogue = loaded;
}

/** @param {HTMLElement} element */
function localeOf(element) {
  const exact = validTag(element.getAttribute("locale"));
  const page = validTag((element.closest("[lang]") ?? document.documentElement).getAttribute("lang"));
  // A page that says only "en" doesn't mean that a British reader wants the month first.
  const regional = navigator.languages.find((tag) => !page || tag.startsWith(`${page}-`));
  return exact ?? validTag(regional) ?? page ?? "en";
}

/** @param {string | null | undefined} text */
function validTag(text) {
  try {
    return text ? new Intl.Locale(text.replaceAll("_", "-")).baseName : undefined;
  } catch {
    return undefined;
  }
}

/** @param {string} tag @returns {Promise<Catalogue>} */
async function load(tag) {
  const address = new URL(`/chat/catalogues/${tag}`, import.meta.url);
  const reply = await fetch(address, { credentials: "omit", signal: AbortSignal.timeout(PATIENCE_MS) });
  /** @type {{language: string, messages: object, sentences: string[]}} */
  const { language, messages, sentences } = await reply.json();
  return {
    language,
    messages: new Map(Object.entries(messages)),
    sentences: sentences.filter((each) => each.endsWith(".")).sort((a, b) => b.length - a.length),
  };
}

/** @param {string} text */
function translated(text) {
  const found = catalogue.messages.get(text);
  return typeof found === "string" ? found : text;
}

/** @param {string} text @param {Values} values */
function filled(text, values) {
  return text.replace(PLACEHOLDER, (whole, name) =>
    Object.hasOwn(values, name) ? String(values[name]) : whole,
  );
}
