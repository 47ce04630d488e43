// The controls for a board's period and filters.

/** @import { BoardView } from "./board.js" */
/** @import { Slice } from "./types.js" */
import { button, fill, h, iconButton } from "../dom.js";
import { asText, words } from "../format.js";
import { t } from "../i18n.js";
import { Dialog } from "../views/dialog.js";
import { choice, field, offerForm } from "./fields.js";
import { moved, periods, span } from "./periods.js";

const CHOOSE = "choose";
const CHOSEN = "chosen";
/** Of a dimension's values, so many are listed at a time. */
const LISTED = 200;

/** @param {BoardView} view @param {Slice} slice */
export function sliceControls(view, slice) {
  const chips = Object.entries(slice.filters).map(([name, values]) => {
    const text = `${words(name)}: ${values.map(labelOf).join(", ")}`;
    const { [name]: _, ...others } = slice.filters;
    const remove = () => view.attempt(() => view.choose({ filters: others }));
    return h(
      "span",
      { class: "chip", title: text },
      h("span", {}, text),
      iconButton("close", t("Remove the filter on {name}", { name: words(name) }), remove),
    );
  });
  const canFilter = Object.keys(view.board?.dimensions ?? {}).length > 0;
  return [
    periodControl(view, slice),
    ...chips,
    canFilter && button(t("Filter"), () => chooseFilter(view, slice)),
  ];
}

/** @param {BoardView} view @param {Slice} slice */
function periodControl(view, { period, start, end }) {
  /** @type {[string, string][]} */
  const options = [["", t("Each tile's own period")], ...periods()];
  const current = period ?? (start || end ? CHOSEN : "");
  if (!options.some(([value]) => value === current)) options.push([current, period ?? span(start, end)]);
  const select = choice([...options, [CHOOSE, t("Choose dates…")]], current);
  select.ariaLabel = t("Period");
  select.addEventListener("change", () => {
    const chosen = select.value;
    if (chosen === CHOOSE) {
      select.value = current;
      chooseDates(view, start, end);
    } else if (chosen !== CHOSEN) {
      view.attempt(() => view.choose({ period: chosen || null, start: null, end: null }));
    }
  });
  return select;
}

/** @param {BoardView} view @param {string | null} start @param {string | null} end */
function chooseDates(view, start, end) {
  const first = h("input", { type: "date", required: true, value: start });
  const last = h("input", { type: "date", required: true, value: end && moved(end, -1) });
  first.addEventListener("change", () => last.setAttribute("min", first.value));
  offerForm(
    new Dialog(view.place, t("Choose dates")),
    [field(t("First day"), first), field(t("Last day"), last)],
    t("Apply"),
    () => view.choose({ period: null, start: first.value, end: moved(last.value, 1) }),
  );
}

/** @param {BoardView} view @param {Slice} slice */
function chooseFilter(view, slice) {
  const dialog = new Dialog(view.place, t("Filter"));
  const dimensions = view.board?.dimensions ?? {};
  const which = choice(Object.keys(dimensions).map((name) => [name, words(name)]));
  const search = h("input", { type: "search" });
  const list = h("div", { class: "values", role: "group", "aria-label": t("Values to keep") });
  /** @type {unknown[]} */
  let values = [];
  /** @type {Set<unknown>} */
  let ticked = new Set();

  function draw() {
    const wanted = search.value.toLocaleLowerCase();
    const found = values.filter((value) => labelOf(value).toLocaleLowerCase().includes(wanted));
    const boxes = found.slice(0, LISTED).map((value) => {
      const change = () => ticked.delete(value) || ticked.add(value);
      return h(
        "label",
        {},
        h("input", { type: "checkbox", checked: ticked.has(value), change }),
        labelOf(value),
      );
    });
    fill(list, ...boxes, found.length > LISTED && h("p", { class: "hint" }, t("Search to find more.")));
  }

  async function load() {
    const name = which.value;
    fill(list, h("p", { class: "hint" }, t("Loading…")));
    ticked = new Set(slice.filters[name]);
    const path = `metrics/values?${new URLSearchParams({ metric: dimensions[name], dimension: name })}`;
    const { results } = await view.place.api.get(path);
    if (which.value !== name) return load();
    values = [...new Set([...ticked, ...results])];
    draw();
  }

  const apply = () => {
    const { [which.value]: _, ...others } = slice.filters;
    return view.choose({ filters: ticked.size ? { ...others, [which.value]: [...ticked] } : others });
  };
  search.addEventListener("input", draw);
  which.addEventListener("change", () => dialog.attempt(load));
  offerForm(dialog, [field(t("Filter by"), which), field(t("Search"), search), list], t("Apply"), apply);
  dialog.attempt(load);
}

/** @param {unknown} value */
function labelOf(value) {
  return value === null ? t("No value") : asText(value);
}
