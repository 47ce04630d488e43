/** @import { BoardView } from "./board.js" */
/** @import { Tile } from "./types.js" */
import { button, h, iconButton, redraw } from "../dom.js";
import { moment } from "../format.js";
import { locale, t } from "../i18n.js";
import { setAlert } from "../views/alerts.js";
import { ignoreSecondClick } from "../views/asking.js";
import { Dialog } from "../views/dialog.js";
import { editTile } from "./editing.js";
import { span } from "./periods.js";
import { caveatsOf, contentOf, datesOf, tableOf } from "./tile-content.js";

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

export class TileView {
  #header = h("header");
  #dates = h("div", { class: "dates hint" });
  #content = h("div", { class: "content" });
  #caveats = h("div");
  #age = h("time", { class: "hint" });
  #actions = h("div", { class: "tile-actions" });
  element = h(
    "section",
    { class: "tile" },
    this.#header,
    this.#dates,
    this.#content,
    this.#caveats,
    h("div", { class: "tile-foot" }, this.#actions, this.#age),
  );

  /** @param {BoardView} view @param {Tile} tile */
  constructor(view, tile) {
    this.view = view;
    this.tile = tile;
    this.element.addEventListener("dragover", (event) => view.dragged && event.preventDefault());
    this.element.addEventListener("drop", (event) => {
      event.preventDefault();
      if (view.dragged) view.move(view.dragged, this.tile.position);
    });
  }

  /** @param {Tile} tile @param {boolean} isStale Its rows are those of an earlier reading, while the next loads. */
  draw(tile, isStale) {
    this.tile = tile;
    const { title, size, status, rows, columns, shown_as: shownAs, reason } = tile;
    Object.assign(this.element.dataset, { size, status });
    this.element.ariaLabel = title;
    this.element.ariaBusy = String(isStale || status === "loading");
    redraw(this.#header, [title, this.view.isEditable], () => this.#heading());
    const { hasPeriod } = this.view;
    redraw(this.#dates, [status, tile.dates, tile.start, tile.end, tile.running, hasPeriod], () =>
      datesOf(tile, hasPeriod),
    );
    redraw(this.#content, [title, status, reason, shownAs, columns, rows], () => [contentOf(tile)]);
    const caveats = caveatsOf(tile, hasPeriod);
    redraw(this.#caveats, [caveats.map((each) => each.textContent)], () => caveats);
    redraw(this.#actions, [status, tile.metric, shownAs], () => (status === "ok" ? this.#offers() : []));
    this.drawAge();
  }

  drawAge() {
    const { as_of: asOf } = this.tile;
    this.#age.textContent = asOf ? t("Updated {when}", { when: ago(asOf) }) : "";
    this.#age.title = asOf ? moment(asOf) : "";
  }

  focusHandle() {
    this.#header.querySelector("button")?.focus();
  }

  #heading() {
    const { title } = this.tile;
    const heading = h("h3", { dir: "auto" }, title);
    if (!this.view.isEditable) return [heading];
    const edit = () => editTile(this.view, this.tile);
    const handle = iconButton(
      "grip",
      t("Move “{title}”: drag it, or use the arrow keys", { title }),
      () => {},
    );
    handle.draggable = true;
    handle.addEventListener("dragstart", (event) => {
      this.view.dragged = this.tile;
      event.dataTransfer?.setDragImage(this.element, 20, 20);
    });
    handle.addEventListener("dragend", () => {
      this.view.dragged = null;
    });
    handle.addEventListener("keydown", (event) => {
      if (!STEPS[event.key]) return;
      event.preventDefault();
      this.view.move(this.tile, this.tile.position + STEPS[event.key]);
    });
    return [heading, handle, iconButton("more", t("Edit “{title}”", { title }), edit)];
  }

  #offers() {
    const { place } = this.view;
    const { metric, start, end, shown_as: shownAs } = this.tile;
    const isOneMetric = metric?.metrics.length === 1;
    // A figure of fixed days is not going to cross anything.
    const canWatch = isOneMetric && shownAs === "number" && this.tile.dates !== "fixed";
    const why = () => {
      const question = t("Why did “{title}” move in {days}?", {
        title: this.tile.title,
        days: span(start, end),
      });
      this.#converse(question, true);
    };
    return [
      button(t("Ask about this"), () => this.#converse("", false), "quiet"),
      isOneMetric && start && end && button(t("Why did it move?"), why, "quiet"),
      canWatch &&
        button(t("Set an alert"), () => setAlert(place, { title: this.tile.title, metric }), "quiet"),
      shownAs !== "table" && shownAs !== "number" && button(t("Rows"), () => this.#showRows(), "quiet"),
    ];
  }

  /** @param {string} text @param {boolean} send */
  #converse(text, send) {
    const { id, title, metric } = this.tile;
    ignoreSecondClick(this.view.place.frame);
    this.view.place.converse(text, { tile: { id, title, metric } }, send);
  }

  #showRows() {
    const { title, metrics = [] } = this.tile;
    const definitions = metrics.map(({ description }) => description && h("p", {}, description));
    new Dialog(this.view.place, title, "wide").show(...definitions, tableOf(this.tile));
  }
}

/** @param {string} iso */
function ago(iso) {
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 1) return t("just now");
  return minutes < 60
    ? new Intl.RelativeTimeFormat(locale(), { style: "short" }).format(-minutes, "minute")
    : moment(iso);
}
