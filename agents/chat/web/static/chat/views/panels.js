import { h, iconButton } from "../dom.js";
import { t } from "../i18n.js";

/** @typedef {"menu" | "activity"} Side */

/** The width, in pixels, from which each side stands beside the thread instead of over it. */
const DOCKS_FROM = { menu: 760, activity: 1100 };
const SIDES = /** @type {Side[]} */ (["menu", "activity"]);

/** Shows and hides the two sides, by the element's width rather than the window's. */
export class Panels {
  #docked = { menu: false, activity: false };
  #shown = { menu: false, activity: false };
  #observer = new ResizeObserver(() => this.#fit());
  #scrim = h("div", { class: "scrim", click: () => this.dismiss() });
  /** @type {Record<Side | "centre", HTMLElement> | null} */
  #parts = null;
  /** @type {HTMLElement | null} */
  #opener = null;
  toggles = {
    menu: iconButton("menu", t("Conversations"), () => this.#set("menu", !this.#shown.menu)),
    activity: iconButton("pulse", t("Activity"), () => this.#set("activity", !this.#shown.activity)),
  };

  /** @param {HTMLElement} frame @param {Partial<Record<Side, boolean>>} unasked Which open when there is room. */
  constructor(frame, unasked) {
    this.unasked = { menu: true, ...unasked };
    this.frame = frame;
  }

  /** @param {HTMLElement} menu @param {HTMLElement} centre @param {HTMLElement} activity */
  around(menu, centre, activity) {
    this.toggles.activity.hidden = !this.unasked.activity;
    this.#parts = { menu, centre, activity };
    for (const side of [menu, activity]) {
      side.addEventListener("keydown", (event) => event.key === "Escape" && this.dismiss());
    }
    this.#fit();
    this.#observer.observe(this.frame);
    return [menu, centre, this.#scrim, activity];
  }

  /** @param {Side} side */
  show(side) {
    this.#set(side, true);
  }

  /** @param {Side} side */
  hide(side) {
    this.#set(side, false);
  }

  /** Closes whatever covers the thread. */
  dismiss() {
    for (const side of SIDES) if (this.#covers(side)) this.hide(side);
  }

  close() {
    this.#observer.disconnect();
  }

  /** @param {Side} side */
  #covers(side) {
    return this.#shown[side] && !this.#docked[side];
  }

  /** @param {Side} side @param {boolean} shown */
  #set(side, shown) {
    if (shown) this.#opener = this.frame.querySelector(":focus");
    this.#shown[side] = shown;
    this.#draw();
    const opener = this.toggles[side].hidden ? this.#opener : this.toggles[side];
    (shown ? this.#parts?.[side] : opener)?.focus({ preventScroll: true });
  }

  #fit() {
    for (const side of SIDES) {
      const docked = this.frame.clientWidth >= DOCKS_FROM[side];
      if (docked === this.#docked[side]) continue;
      this.#docked[side] = docked;
      this.#shown[side] = docked && Boolean(this.unasked[side]);
    }
    this.#draw();
  }

  #draw() {
    if (!this.#parts) return;
    const covered = SIDES.some((side) => this.#covers(side));
    for (const side of SIDES) {
      this.#parts[side].hidden = !this.#shown[side];
      this.#parts[side].inert = covered && !this.#covers(side);
      this.#parts[side].classList.toggle("covering", !this.#docked[side]);
      this.toggles[side].setAttribute("aria-expanded", String(this.#shown[side]));
    }
    this.#parts.centre.inert = covered;
    this.#scrim.hidden = !covered;
  }
}
