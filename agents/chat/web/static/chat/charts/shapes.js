/**
 * An SVG element. As with `h`, text stays text.
 * @param {string} tag @param {Record<string, string | number>} attributes @param {...(Node | string)} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** What a pointer on a shape is shown. @param {...(string | false)} parts */
export function tip(...parts) {
  return shape("title", {}, parts.filter(Boolean).join(" · "));
}

/** The class that gives a series its colour. @param {number} at */
export function colour(at) {
  return `series-${at % 10}`;
}
