/** @import { Chat } from "../chat.js" */
/** @import { Artifact } from "../types.js" */
import { ApiError } from "../api.js";
import { button, fill, h, icon, iconButton, note } from "../dom.js";
import { counted, size } from "../format.js";
import { Dialog } from "./dialog.js";

/** The options of the upload route that settle an ambiguous table. */
const OPTIONS = {
  "dates=dmy": "Day comes first",
  "dates=mdy": "Month comes first",
  "decimal=point": "Decimal point",
  "decimal=comma": "Decimal comma",
  "table=false": "Attach without reading it",
};

/** Files that the next message will be told of. */
export class Attachments {
  element = h("div", { class: "chips", role: "status" });
  #uploading = 0;

  /** @param {Chat} chat @param {() => void} changed */
  constructor(chat, changed) {
    this.chat = chat;
    this.changed = changed;
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.addEventListener("change", () => {
      this.#add(picker.files);
      picker.value = "";
    });
    this.controls = [iconButton("clip", "Attach a file", () => picker.click()), picker];
  }

  get busy() {
    return this.#uploading > 0;
  }

  clear() {
    fill(this.element);
  }

  /** @param {HTMLElement} target */
  acceptDropsOn(target) {
    /** @param {Event} event @param {DataTransfer | null} carried */
    const take = (event, carried) => {
      // A spreadsheet copies its cells both as text and as a picture.
      if (!carried?.files.length || (event.type === "paste" && carried.getData("text/plain"))) return;
      event.preventDefault();
      this.#add(carried.files);
    };
    target.addEventListener("dragover", (event) => event.preventDefault());
    target.addEventListener("drop", (event) => take(event, event.dataTransfer));
    target.addEventListener("paste", (event) => take(event, event.clipboardData));
  }

  /** @param {FileList | null} files */
  #add(files) {
    for (const file of files ?? []) this.chat.attempt(() => this.#upload(file, []));
  }

  /** @param {File} file @param {string[]} options */
  async #upload(file, options) {
    const limit = this.chat.profile.limits.upload_bytes;
    if (file.size > limit) throw new Error(`${file.name} is too large: the limit is ${size(limit)}.`);
    const chip = h("span", { class: "chip" }, h("span", { class: "mark running" }), h("span", {}, file.name));
    this.element.append(chip);
    this.#count(1);
    try {
      this.#show(chip, await this.chat.conversation.upload(file, options.join("&")));
    } catch (error) {
      chip.remove();
      if (!(error instanceof ApiError && error.status === 422 && /\.(csv|tsv|xlsx)$/i.test(file.name)))
        throw error;
      this.#askHow(file, options, error.message);
    } finally {
      this.#count(-1);
    }
  }

  /** @param {HTMLElement} chip @param {Artifact} file */
  #show(chip, { id, name, details }) {
    const remove = async () => {
      await this.chat.api.call("DELETE", `artifacts/${id}`);
      chip.remove();
    };
    chip.title = details.notes?.join(" ") ?? "";
    fill(
      chip,
      icon("file"),
      h("span", {}, name),
      typeof details.rows === "number" && h("small", {}, counted(details.rows, "row")),
      iconButton("close", `Remove ${name}`, () => this.chat.attempt(remove)),
    );
  }

  /** @param {File} file @param {string[]} options @param {string} message */
  #askHow(file, options, message) {
    const dialog = new Dialog(this.chat, `How should ${file.name} be read?`);
    const fitting = Object.entries(OPTIONS).filter(
      ([option]) => option === "table=false" || message.includes(`${option.split("=")[0]}=`),
    );
    dialog.show(note(message, "warn"));
    dialog.offer(
      ...fitting.map(([option, label]) =>
        button(label, () => dialog.finish(() => this.#upload(file, [...options, option]))),
      ),
    );
  }

  /** @param {number} change */
  #count(change) {
    this.#uploading += change;
    this.changed();
  }
}
