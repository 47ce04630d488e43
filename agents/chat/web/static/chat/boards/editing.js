// The dialogs in which an owner changes a board or a tile.

/** @import { BoardView } from "./board.js" */
/** @import { Data } from "../types.js" */
/** @import { Tile } from "./types.js" */
import { button, fill, h } from "../dom.js";
import { words } from "../format.js";
import { t } from "../i18n.js";
import { confirm, Dialog } from "../views/dialog.js";
import { choice, field, offerForm, titleInput } from "./fields.js";
import { periods } from "./periods.js";

/** @param {BoardView} view @param {Tile} tile */
export function editTile(view, tile) {
  const dialog = new Dialog(view.place, t("Edit tile"));
  const path = `tiles/${tile.id}`;
  const title = titleInput(tile.title);
  const size = choice(
    [
      ["small", t("Small")],
      ["medium", t("Medium")],
      ["large", t("Full width")],
    ],
    tile.size,
  );
  const display = choice(
    [
      ["auto", t("Whatever suits it")],
      ["number", t("Number")],
      ["table", t("Table")],
      ["bar", t("Bars")],
      ["line", t("Line")],
      ["area", t("Area")],
      ["pie", t("Pie")],
      ["scatter", t("Scatter")],
    ],
    tile.display,
  );
  const count = view.board?.tiles.length ?? 1;
  const position = h("input", {
    type: "number",
    min: 1,
    max: count,
    value: tile.position + 1,
    required: true,
  });
  const save = () =>
    view.change("PATCH", path, {
      title: title.value,
      size: size.value,
      display: display.value,
      position: position.valueAsNumber - 1,
    });
  const remove = () =>
    confirm(view.place, t("Remove this tile?"), tile.title, t("Remove it"), async () => {
      await view.change("DELETE", path);
      dialog.element.close();
    });
  const fields = [
    field(t("Title"), title),
    field(t("Size"), size),
    field(t("Show as"), display),
    field(t("Position"), position),
  ];
  offerForm(dialog, fields, t("Save"), save, button(t("Remove"), remove, "danger"));
}

/** @param {BoardView} view @param {() => unknown} whenDeleted */
export function editBoard(view, whenDeleted) {
  if (!view.board) return;
  const dialog = new Dialog(view.place, t("Board settings"));
  const title = titleInput(view.board.title);
  const shared = h("input", { type: "checkbox", checked: view.board.shared });
  const remove = () =>
    confirm(view.place, t("Delete this board?"), view.board?.title ?? "", t("Delete"), async () => {
      await view.place.api.call("DELETE", view.path);
      dialog.element.close();
      whenDeleted();
    });
  const fields = [
    field(t("Title"), title),
    field(t("Share with everyone at {name}", { name: view.place.profile.tenant.name }), shared),
    h(
      "p",
      { class: "hint" },
      t("Colleagues see its titles and filters, with the figures that their own rights allow."),
    ),
    h("p", { class: "hint" }, t("To embed it, use this id: {id}", { id: view.board.id })),
  ];
  const save = () => view.change("PATCH", "", { title: title.value, shared: shared.checked });
  offerForm(dialog, fields, t("Save"), save, button(t("Delete"), remove, "danger"));
}

/** @param {BoardView} view */
export function addMetric(view) {
  const dialog = new Dialog(view.place, t("Add a figure"));
  dialog.attempt(async () => {
    /** @type {Data[]} */
    const metrics = (await view.place.api.get("metrics")).results;
    if (!metrics.length) {
      dialog.show(
        h("p", {}, t("No figures are defined yet. Ask a question in the chat, and pin its answer.")),
      );
      return;
    }
    const which = choice(metrics.map(({ name }) => [name, words(name)]));
    const meaning = h("p", { class: "hint" });
    const period = choice([...periods(), ["", t("All time")]], "last month");
    const grain = choice([
      ["", t("One total")],
      ["day", t("By day")],
      ["week", t("By week")],
      ["month", t("By month")],
      ["quarter", t("By quarter")],
    ]);
    const by = choice([]);
    const follow = () => {
      const { description, has_time: hasTime, dimensions } = metrics[which.selectedIndex];
      meaning.textContent = description;
      period.disabled = grain.disabled = !hasTime;
      const options = dimensions.map((/** @type {string} */ name) => new Option(words(name), name));
      fill(by, new Option(t("Nothing"), ""), ...options);
    };
    which.addEventListener("change", follow);
    follow();
    const add = () => {
      const timing = period.disabled ? {} : { period: period.value || null, grain: grain.value || null };
      const metric = { metrics: [which.value], by: by.value ? [by.value] : [], ...timing };
      const name = words(which.value);
      const title = by.value ? t("{name} by {dimension}", { name, dimension: words(by.value) }) : name;
      return view.change("POST", "tiles", { title, metric });
    };
    const fields = [
      field(t("Figure"), which),
      meaning,
      field(t("Period"), period),
      field(t("Over time"), grain),
      field(t("Split by"), by),
    ];
    offerForm(dialog, fields, t("Add"), add);
  });
}
