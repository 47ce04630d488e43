// Elements are built from nodes and strings, never from markup, so that text always stays text.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes] A function listens for the event of its name.
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, (event) => value(event));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Rebuilds an element only when its state has changed, which keeps focus and selections elsewhere.
 * @param {Element} element @param {unknown} state @param {() => Child[]} build
 */
export function redraw(element, state, build) {
  const signature = JSON.stringify(state ?? null);
  if (drawn.get(element) === signature) return;
  drawn.set(element, signature);
  fill(element, ...build());
}

const ICONS = {
  menu: "M4 7h16M4 12h16M4 17h16",
  plus: "M12 5v14M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  clip: "M20 11l-8 8a5 5 0 01-7-7l8-8a3.3 3.3 0 015 5l-8 8a1.7 1.7 0 01-2.5-2.5L15 7",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  up: "M7 11v9H4v-9zM7 11l4-7c2 0 3 1.5 2.5 3L13 10h5c1.3 0 2.2 1.2 2 2.5l-1.2 6c-.2 1-1 1.5-2 1.5H7",
  down: "M17 13V4h3v9zM17 13l-4 7c-2 0-3-1.5-2.5-3l.5-3H6c-1.3 0-2.2-1.2-2-2.5l1.2-6C5.4 4.5 6.2 4 7.2 4H17",
  trash: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  clock: "M12 7v5l3 2M21 12a9 9 0 11-18 0 9 9 0 0118 0",
  bell: "M6 16v-5a6 6 0 0112 0v5l2 2H4zM10 21h4",
  book: "M5 19V6a2 2 0 012-2h12v13H7a2 2 0 000 4h12M9 8h6",
  file: "M14 3H6v18h12V7zM14 3v4h4",
  inbox: "M4 13l2.5-8h11l2.5 8v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  search: "M20 20l-4.5-4.5M17 11a6 6 0 11-12 0 6 6 0 0112 0",
  pencil: "M5 19l1-4L16 5l3 3L9 18zM14 7l3 3",
  chevron: "M7 10l5 5 5-5",
  onward: "M5 6v5a3 3 0 003 3h11M15 10l4 4-4 4",
  rows: "M4 5h16v14H4zM4 10h16M10 10v9",
  spark: "M12 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2z",
  sort: "M12 18V6M7 11l5-5 5 5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  board: "M4 4h7v9H4zM14 4h6v5h-6zM14 12h6v8h-6zM4 16h7v4H4z",
  pin: "M9 4h6l-1 6 3 4H7l3-4zM12 14v6",
  grip: "M9 7h.01M9 12h.01M9 17h.01M15 7h.01M15 12h.01M15 17h.01",
  more: "M6 12h.01M12 12h.01M18 12h.01",
  check: "M5 12.5l4.5 4.5L19 7.5",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/** @param {keyof typeof ICONS} name @param {string} label @param {() => unknown} click */
export function iconButton(name, label, click) {
  return h("button", { type: "button", class: "icon", "aria-label": label, title: label, click }, icon(name));
}

/** @param {string} label @param {() => unknown} click @param {string} [kind] */
export function button(label, click, kind = "") {
  return h("button", { type: "button", class: `button ${kind}`, click }, label);
}

/** @param {string} text @param {"" | "warn" | "bad"} [kind] */
export function note(text, kind = "") {
  return h("p", { class: `note ${kind}` }, text);
}

/** Long enough for the browser to have begun saving. */
const BLOB_MS = 60_000;

/** @param {string} name @param {Blob} bytes */
export function saveAs(name, bytes) {
  // Without its type, so that nothing in it could ever run on the page's origin.
  const href = URL.createObjectURL(bytes.slice(0, bytes.size, "application/octet-stream"));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), BLOB_MS);
}
