/** @import { Board, Place, Slice, Tile } from "./types.js" */
import { ApiError, backoff } from "../api.js";
import { button, fill, h, note, redraw } from "../dom.js";
import { messageOf } from "../format.js";
import { t } from "../i18n.js";
import { addMetric, editBoard } from "./editing.js";
import { sliceControls } from "./slicing.js";
import { TileView } from "./tile.js";

const REFRESH_MS = 65_000;
/** Short at first, so that a quick tile doesn't wait for a slow one. */
const WAITS = [0, 0.15, 0.3, 0.5, 1];

/** A metric's tile, before it has been read under a new period or filter. @param {Tile} tile @returns {Tile} */
function unread(tile) {
  return tile.metric ? { ...tile, status: "loading", as_of: undefined } : tile;
}

/** One board, which keeps itself fresh until it is closed. */
export class BoardView {
  /** @type {Board | null} */
  board = null;
  /** @type {Tile | null} */
  dragged = null;
  /** A period and filters that hold only on this screen, for a viewer who can't save any. @type {Slice | null} */
  #own = null;
  /** @type {Map<string, TileView>} */
  #views = new Map();
  /** Counts the loads, so that an earlier one knows to give way. */
  #load = 0;
  #drawnSlice = "";
  #timer = 0;
  #moves = Promise.resolve();
  #heading = h("div", { class: "board-heading" });
  #controls = h("div", { class: "board-controls" });
  #problem = h("div", { role: "alert" });
  #said = h("div", { class: "unseen", role: "status" });
  #grid = h("div", { class: "tiles" });
  #empty = h("p", { class: "hint" });
  element = h(
    "div",
    { class: "board" },
    this.#heading,
    this.#controls,
    this.#problem,
    this.#grid,
    this.#empty,
    this.#said,
  );

  /** @param {Place} place @param {string} id @param {{readOnly?: boolean, changed?: () => unknown}} [options] */
  constructor(place, id, { readOnly = false, changed = () => {} } = {}) {
    this.place = place;
    this.path = `boards/${encodeURIComponent(id)}`;
    this.readOnly = readOnly;
    this.changed = changed;
    this.load();
  }

  get isEditable() {
    return Boolean(this.board?.mine) && !this.readOnly;
  }

  /** @returns {Slice} */
  get slice() {
    const { period = null, start = null, end = null, filters = {} } = this.#own ?? this.board ?? {};
    return { period, start, end, filters };
  }

  get hasPeriod() {
    const { period, start, end } = this.slice;
    return Boolean(period || start || end);
  }

  close() {
    this.#load++;
    clearTimeout(this.#timer);
  }

  /** Until no tile is loading. @param {{refresh?: boolean}} [options] */
  async load({ refresh = false } = {}) {
    this.close();
    const ours = this.#load;
    for (let round = 0, failures = 0; ; round++) {
      const parameters = new URLSearchParams({ wait: String(WAITS[round] ?? 2) });
      if (refresh && !round) parameters.set("refresh", "true");
      if (this.#own) parameters.set("slice", JSON.stringify(this.#own));
      try {
        /** @type {Board} */
        const board = await this.place.api.get(`${this.path}?${parameters}`);
        if (ours !== this.#load) return;
        if (failures || !this.board) fill(this.#problem);
        this.#draw(board);
        if (!board.tiles.some((tile) => tile.status === "loading")) break;
      } catch (error) {
        if (ours !== this.#load) return;
        if (!this.#failed(error)) break;
        await new Promise((resolve) => setTimeout(resolve, backoff(++failures)));
        if (ours !== this.#load) return;
      }
    }
    this.#timer = window.setTimeout(() => this.#again(), REFRESH_MS);
  }

  /** @param {string} method @param {string} path Below the board's own. @param {object} [body] */
  async change(method, path, body) {
    await this.place.api.call(method, [this.path, path].filter(Boolean).join("/"), body);
    this.load();
    if (!path) this.changed();
  }

  /** @param {Partial<Slice>} changes */
  async choose(changes) {
    const slice = { ...this.slice, ...changes };
    if (this.isEditable) await this.place.api.call("PATCH", this.path, slice);
    else this.#own = slice;
    if (this.board) this.#draw({ ...this.board, ...slice, tiles: this.board.tiles.map(unread) });
    this.load();
  }

  /** At once on the screen, and then on the server, in the order of the moves. @param {Tile} tile @param {number} to */
  move(tile, to) {
    if (!this.board || to < 0 || to >= this.board.tiles.length) return;
    this.close();
    const tiles = this.board.tiles.filter((each) => each.id !== tile.id).toSpliced(to, 0, tile);
    this.#draw({ ...this.board, tiles: tiles.map((each, position) => ({ ...each, position })) });
    this.#views.get(tile.id)?.focusHandle();
    const values = { title: tile.title, position: to + 1, count: tiles.length };
    this.#said.textContent = t("“{title}” is now tile {position} of {count}.", values);
    const save = () => this.place.api.call("PATCH", `${this.path}/tiles/${tile.id}`, { position: to });
    const moves = this.#moves.then(async () => {
      await this.attempt(save);
      if (this.#moves === moves && this.element.isConnected) this.load();
    });
    this.#moves = moves;
  }

  /** Shows what went wrong, if anything does. @param {() => Promise<unknown>} action */
  async attempt(action) {
    fill(this.#problem);
    await action().catch((error) => fill(this.#problem, note(messageOf(error), "bad")));
  }

  #again() {
    if (!this.element.isConnected) return;
    // A tab that nobody looks at causes no queries.
    if (document.hidden) document.addEventListener("visibilitychange", () => this.#again(), { once: true });
    else this.load();
  }

  /** Says so, and gives whether to try again soon. @param {unknown} error */
  #failed(error) {
    const status = error instanceof ApiError ? error.status : 500;
    const isClosed = [401, 403, 404].includes(status);
    if (isClosed) {
      this.board = null;
      this.#views.clear();
      for (const part of [this.#heading, this.#controls]) redraw(part, null, () => []);
      for (const part of [this.#grid, this.#empty]) fill(part);
    }
    for (const view of this.#views.values()) view.drawAge();
    const text =
      status === 404 ? t("This board is no longer there, or is not shared with you.") : messageOf(error);
    fill(this.#problem, note(text, isClosed ? "warn" : "bad"));
    return error instanceof ApiError && error.passing;
  }

  /** @param {Board} board */
  #draw(board) {
    this.board = board;
    // Old rows stay while the next load, but never under another period's name.
    const slice = JSON.stringify(this.slice);
    const keep = slice === this.#drawnSlice;
    this.#drawnSlice = slice;
    redraw(this.#heading, [board.title, board.shared, board.mine], () => this.#title(board));
    const hadFocus = this.#controls.matches(":focus-within");
    redraw(this.#controls, [this.slice, board.dimensions, board.mine], () => [
      ...(Object.keys(board.dimensions).length || board.tiles.some((tile) => tile.metric) || this.hasPeriod
        ? sliceControls(this, this.slice)
        : []),
      button(t("Refresh"), () => this.load({ refresh: true }), "last"),
      this.isEditable && button(t("Add a figure"), () => addMetric(this)),
    ]);
    if (hadFocus && !this.#controls.matches(":focus-within")) this.#controls.querySelector("select")?.focus();
    const views = board.tiles.map((tile) => {
      const view = this.#views.get(tile.id) ?? new TileView(this, tile);
      const isStale = keep && tile.status === "loading" && view.tile.status === "ok";
      const { title, size, position } = tile;
      view.draw(isStale ? { ...view.tile, title, size, position } : tile, isStale);
      return view;
    });
    this.#views = new Map(views.map((view) => [view.tile.id, view]));
    const elements = views.map((view) => view.element);
    const isSame = elements.length === this.#grid.children.length;
    if (!isSame || elements.some((element, at) => element !== this.#grid.children[at]))
      fill(this.#grid, ...elements);
    this.#empty.textContent = elements.length
      ? ""
      : t("Nothing is here yet. Pin an answer from the chat, or add a figure.");
  }

  /** @param {Board} board */
  #title({ title, shared, mine, owner }) {
    const standing = mine ? (shared ? t("Shared") : t("Only you")) : t("Shared by {owner}", { owner });
    return [
      h("h2", { dir: "auto" }, title),
      h("span", { class: "badge" }, standing),
      this.isEditable && button(t("Share or rename"), () => editBoard(this, this.changed), "quiet"),
    ];
  }
}
