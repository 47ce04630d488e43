// A chart drawn in the browser, so that it has the page's width and colours and the member's locale.

/** @import { Sketch } from "./types.js" */
import { fill, h } from "../dom.js";
import { t } from "../i18n.js";
import { namedBars, pie } from "./parts.js";
import { plot } from "./plot.js";
import { colour } from "./shapes.js";

/** @param {Sketch} sketch @param {string} title @param {string} [unit] */
export function chartView(sketch, title, unit = "") {
  const { kind, scale, series } = sketch;
  const names = series.map(({ name }, at) => h("li", {}, h("i", { class: colour(at) }), name));
  const legend = series.length > 1 && h("ul", { class: "legend" }, ...names);
  const measured = [sketch.y_title, unit].filter(Boolean).join(", ");
  const heading = h("p", { class: "hint" }, measured);
  if (kind === "pie") return h("div", { class: "chart" }, heading, pie(sketch, unit));
  if (kind === "bar" && scale === "category") {
    return h("div", { class: "chart" }, heading, legend, namedBars(sketch, unit));
  }
  const drawing = h("div", { role: "img", "aria-label": t("Chart: {title}", { title }) });
  let drawnWidth = 0;
  new ResizeObserver(() => {
    if (!drawing.clientWidth || drawing.clientWidth === drawnWidth) return;
    drawnWidth = drawing.clientWidth;
    fill(drawing, plot(sketch, drawnWidth, unit));
  }).observe(drawing);
  const below = scale === "number" && h("p", { class: "hint center" }, sketch.x_title);
  return h("div", { class: "chart" }, heading, legend, drawing, below);
}
