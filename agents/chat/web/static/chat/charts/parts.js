// Charts of named things. They are mostly text, which the browser fits to any width.

/** @import { Sketch } from "./types.js" */
import { h } from "../dom.js";
import { number } from "../format.js";
import { plural } from "../i18n.js";
import { namer, placesOf } from "./axes.js";
import { colour, shape, tip } from "./shapes.js";

const MOST_SLICES = 7;

/** Bars that lie beside their names. @param {Sketch} sketch @param {string} unit */
export function namedBars(sketch, unit) {
  const values = sketch.series.map(({ points }) => new Map(points));
  const all = values.flatMap((each) => [...each.values()].map((y) => y ?? 0));
  const least = Math.min(0, ...all);
  const span = Math.max(0, ...all) - least || 1;
  const lines = placesOf(sketch).flatMap((x) =>
    values.flatMap((each, at) => {
      const y = each.get(x) ?? null;
      const bar = h("span", { class: `bar ${colour(at)}` });
      bar.style.marginInlineStart = `${(100 * (Math.min(0, y ?? 0) - least)) / span}%`;
      bar.style.width = `${(100 * Math.abs(y ?? 0)) / span}%`;
      const name = h("span", { class: at ? "name" : "name first", title: x }, at ? "" : String(x));
      return [name, h("span", {}, bar), h("span", { class: "amount" }, number(y, unit))];
    }),
  );
  return h("div", { class: "named-bars" }, ...lines);
}

/** @param {Sketch} sketch @param {string} unit */
export function pie(sketch, unit) {
  const name = namer(sketch);
  const parts = sketch.series[0].points
    .map(([x, y]) => ({ label: name(x), value: y ?? 0 }))
    .filter(({ value }) => value)
    .sort((a, b) => b.value - a.value);
  if (parts.length > MOST_SLICES) {
    const rest = parts.splice(MOST_SLICES - 1);
    parts.push({ label: plural(rest.length, "{count} other", "{count} others"), value: total(rest) });
  }
  const share = (/** @type {number} */ value) => (100 * value) / total(parts);
  const slices = parts.map(({ label, value }, at) =>
    shape(
      "circle",
      {
        class: colour(at),
        r: 36,
        pathLength: 100,
        "stroke-dasharray": `${share(value)} 100`,
        "stroke-dashoffset": -share(total(parts.slice(0, at))),
      },
      tip(label, number(value, unit)),
    ),
  );
  const lines = parts.flatMap(({ label, value }, at) => [
    h("span", { class: "name", title: label }, h("i", { class: colour(at) }), label),
    h("span", { class: "amount" }, number(value, unit)),
    h("span", { class: "amount hint" }, number(share(value), "%", { maximumFractionDigits: 0 })),
  ]);
  const ring = shape("svg", { viewBox: "-50 -50 100 100", "aria-hidden": "true" }, ...slices);
  return h("div", { class: "pie" }, ring, h("div", { class: "slices" }, ...lines));
}

/** @param {{value: number}[]} parts */
function total(parts) {
  return parts.reduce((sum, { value }) => sum + value, 0);
}
