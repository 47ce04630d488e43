// Charts with two axes: lines, areas, scatters, and bars that follow one another in time.

/** @import { Point, Sketch } from "./types.js" */
import { number } from "../format.js";
import { amountLabels, CHARACTER_PX, measure, namer, placesOf, ticksFor } from "./axes.js";
import { colour, shape, tip } from "./shapes.js";

const HEIGHT = 230;
const TOP = 10;
const BOTTOM = HEIGHT - 26;
const LABEL_CHARS = 18;
/** With more places, a dot on each would hide the line. */
const MOST_DOTTED = 31;

/**
 * @typedef {{x: Point[0], y: number | null, base: number}} Stacked
 * @typedef {{across: (x: Point[0]) => number, down: (y: number) => number, band: number, places: number,
 *   about: (series: string, point: Stacked) => SVGElement}} Frame
 */

/** @param {Sketch} sketch @param {number} width @param {string} unit */
export function plot(sketch, width, unit) {
  const places = placesOf(sketch);
  const name = namer(sketch);
  const layers = stacked(sketch);
  const ticks = ticksFor(extent(sketch, layers), 4);
  const labels = amountLabels(ticks);
  const left = Math.max(...labels.map((label) => label.length)) * CHARACTER_PX + 12;
  const right = width - 10;
  const band = (right - left) / places.length;
  const isBanded =
    sketch.kind === "bar" || ["period", "category"].includes(sketch.scale) || places.length === 1;
  const order = new Map(places.map((x, at) => [x, at]));
  const along = linear(measure(places[0]), measure(places.at(-1) ?? 0), left + 8, right - 8);
  /** @type {Frame} */
  const frame = {
    across: (x) => (isBanded ? left + band * ((order.get(x) ?? 0) + 0.5) : along(measure(x))),
    down: linear(ticks[0], ticks.at(-1) ?? 1, BOTTOM, TOP),
    band,
    places: places.length,
    about: (series, { x, y }) => tip(name(x), layers.length > 1 && series, number(y, unit)),
  };
  const draw = { bar: bars, scatter: dots, line, area, pie: dots }[sketch.kind];
  const isMeasured = sketch.scale === "number" && sketch.kind === "scatter";
  const marked = isMeasured ? ticksWithin(places.map(measure)) : places;
  return shape(
    "svg",
    { class: "plot", width, height: HEIGHT, viewBox: `0 0 ${width} ${HEIGHT}` },
    ...ticks.flatMap((tick, at) => {
      const y = frame.down(tick);
      return [
        shape("line", { class: tick === 0 ? "zero" : "grid", x1: left, x2: right, y1: y, y2: y }),
        shape("text", { x: left - 8, y: y + 4, "text-anchor": "end" }, labels[at]),
      ];
    }),
    ...xLabels(marked, name, frame, width),
    ...layers.map((points, at) =>
      shape("g", { class: colour(at) }, ...draw(points, sketch.series[at].name, frame, at, layers.length)),
    ),
  );
}

/** Areas stand on one another. @param {Sketch} sketch @returns {Stacked[][]} */
function stacked({ kind, series }) {
  /** @type {Map<string, number>} */
  const heights = new Map();
  return series.map(({ points }) =>
    points.map(([x, y]) => {
      const side = `${(y ?? 0) < 0} ${x}`;
      const base = kind === "area" ? (heights.get(side) ?? 0) : 0;
      heights.set(side, base + (y ?? 0));
      return { x, y, base };
    }),
  );
}

/** @param {Sketch} sketch @param {Stacked[][]} layers */
function extent({ kind }, layers) {
  const values = layers.flat().flatMap(({ y, base }) => (y === null ? [] : [base + y]));
  // From zero, a line that varies little would look flat.
  const floats = kind === "scatter" || (kind === "line" && Math.max(...values) < 2 * Math.min(...values));
  return floats ? values : [0, ...values];
}

/** @param {number} from @param {number} to @param {number} start @param {number} end */
function linear(from, to, start, end) {
  return (/** @type {number} */ value) => start + ((value - from) / (to - from || 1)) * (end - start);
}

/** @param {number[]} values In order. */
function ticksWithin(values) {
  return ticksFor(values, 6).filter((tick) => tick >= values[0] && tick <= (values.at(-1) ?? 0));
}

/**
 * As many as fit without touching.
 * @param {Point[0][]} xs @param {(x: Point[0]) => string} name @param {Frame} frame @param {number} width
 */
function xLabels(xs, name, frame, width) {
  const labels = [];
  let free = 0;
  for (const x of xs) {
    const whole = name(x);
    const text = whole.length > LABEL_CHARS ? `${whole.slice(0, LABEL_CHARS - 1)}…` : whole;
    const half = (text.length * CHARACTER_PX) / 2;
    const middle = Math.min(Math.max(frame.across(x), half), width - half);
    if (middle - half < free) continue;
    labels.push(shape("text", { x: middle, y: HEIGHT - 6, "text-anchor": "middle" }, text));
    free = middle + half + 14;
  }
  return labels;
}

/** @param {Stacked[]} points @param {string} series @param {Frame} frame @param {number} at @param {number} count */
function bars(points, series, frame, at, count) {
  const width = Math.min(56, (frame.band * 0.72) / count);
  return valued(points).map((point) => {
    const ends = [frame.down(0), frame.down(point.y ?? 0)];
    const x = frame.across(point.x) + width * (at - count / 2);
    const box = { x, width, y: Math.min(...ends), height: Math.abs(ends[0] - ends[1]), rx: 2 };
    return shape("rect", box, frame.about(series, point));
  });
}

/** @param {Stacked[]} points @param {string} series @param {Frame} frame */
function dots(points, series, frame) {
  return valued(points).map((point) => dot(point, series, frame, "dot"));
}

/** @param {Stacked[]} points @param {string} series @param {Frame} frame */
function line(points, series, frame) {
  return stretches(points).flatMap((stretch) => [
    shape("polyline", { points: stretch.map((point) => corner(point, frame)).join(" ") }),
    // An unseen dot still tells a pointer its value.
    ...stretch.map((point) =>
      dot(point, series, frame, frame.places <= MOST_DOTTED || stretch.length === 1 ? "dot" : "unseen-dot"),
    ),
  ]);
}

/** @param {Stacked[]} points @param {string} series @param {Frame} frame */
function area(points, series, frame) {
  const fills = stretches(points).map((stretch) => {
    const around = [...stretch, ...stretch.toReversed().map((point) => ({ ...point, y: 0 }))];
    return shape("polygon", { points: around.map((point) => corner(point, frame)).join(" ") });
  });
  return [...fills, ...line(points, series, frame)];
}

/** @param {Stacked} point @param {string} series @param {Frame} frame @param {string} kind */
function dot(point, series, frame, kind) {
  const [cx, cy] = corner(point, frame);
  return shape("circle", { class: kind, cx, cy, r: kind === "dot" ? 3.2 : 6 }, frame.about(series, point));
}

/** @param {Stacked} point @param {Frame} frame */
function corner({ x, y, base }, frame) {
  return [frame.across(x), frame.down(base + (y ?? 0))];
}

/** @param {Stacked[]} points */
function valued(points) {
  return points.filter(({ x, y }) => x !== null && y !== null);
}

/** A line is never drawn through a place that has no value. @param {Stacked[]} points */
function stretches(points) {
  /** @type {Stacked[][]} */
  const found = [[]];
  for (const point of points) {
    if (point.y === null) found.push([]);
    else found.at(-1)?.push(point);
  }
  return found.filter((stretch) => stretch.length);
}
