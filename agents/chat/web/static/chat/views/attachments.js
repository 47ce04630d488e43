/** @import { Chat } from "../chat.js" */

import { ApiError } from "../api.js";
import { button, h, iconButton, note, redraw } from "../dom.js";
import { messageOf, size } from "../format.js";
import { t } from "../i18n.js";
import { forPeople, TABLE, TablePreview } from "./table-preview.js";
import { uploadCard } from "./upload.js";

/**
 * A file that is on its way, or with `problem`, one that was not attached.
 * @typedef {{ file: File, problem?: string, mayChoose?: boolean, mayBePlain?: boolean }} Attempt
 */

/** Files that the next message will be told of. */
export class Attachments {
  element = h("div", { class: "stack attachments", role: "status" });
  /** @type {Attempt[]} */
  #attempts = [];

  /** @param {Chat} chat @param {() => void} changed */
  constructor(chat, changed) {
    this.chat = chat;
    this.changed = changed;
    const picker = h("input", { type: "file", multiple: true, hidden: true });
    picker.addEventListener("change", () => {
      this.#add(picker.files);
      picker.value = "";
    });
    this.controls = [iconButton("clip", t("Attach a file"), () => picker.click()), picker];
  }

  get busy() {
    return this.#attempts.some((each) => !each.problem);
  }

  clear() {
    this.#attempts = [];
  }

  draw() {
    const { chat } = this;
    const { uploads } = chat.conversation;
    const waiting = uploads.of(undefined);
    const state = [waiting, this.#attempts.map((each) => [each.file.name, each.problem])];
    redraw(this.element, state, () => [
      ...this.#attempts.map((each) => this.#attemptView(each)),
      ...waiting.map((file) => {
        /** @param {MouseEvent} [event] The second half of a double click would land on the next file. */
        const remove = (event) => (event?.detail ?? 0) < 2 && chat.attempt(() => uploads.remove(file));
        return uploadCard(chat, file, iconButton("close", t("Remove {name}", { name: file.name }), remove));
      }),
    ]);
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
    for (const file of files ?? []) this.#upload(file);
  }

  /** @param {File} file @param {Record<string, string>} [options] */
  async #upload(file, options = {}) {
    const { conversation, profile } = this.chat;
    /** @type {Attempt} */
    const attempt = { file };
    this.#attempts = [
      ...this.#attempts.filter((each) => !(each.problem && each.file.name === file.name)),
      attempt,
    ];
    this.changed();
    try {
      const limit = profile.limits.upload_bytes;
      if (file.size > limit)
        throw new Error(t("The file is too large: the limit is {size}.", { size: size(limit) }));
      const { id } = await conversation.upload(file, options);
      if (!conversation.uploads.of(undefined).some((each) => each.id === id))
        throw new Error(t("This conversation has that file already."));
      this.#drop(attempt);
    } catch (error) {
      const message = messageOf(error);
      const unreadable =
        error instanceof ApiError && error.status === 422 && TABLE.test(file.name) && file.size > 0;
      const preview = unreadable && (await conversation.preview(file, {}).catch(() => null));
      const mayChoose = Boolean(preview && (preview.lines.length || preview.sheets.length > 1));
      Object.assign(attempt, {
        problem: forPeople(message),
        mayChoose,
        mayBePlain: unreadable || message.includes("table=false"),
      });
      this.changed();
      if (mayChoose && this.#attempts.includes(attempt)) this.#askHow(attempt);
    }
  }

  /** @param {Attempt} attempt */
  #attemptView(attempt) {
    const { file, problem, mayChoose, mayBePlain } = attempt;
    if (!problem) {
      const chip = h(
        "span",
        { class: "chip" },
        h("span", { class: "mark running" }),
        h("span", {}, file.name),
      );
      return h("div", { class: "chips" }, chip);
    }
    const message = note(
      `${t("{name} was not attached.", { name: file.name })} ${problem}`,
      mayChoose ? "warn" : "bad",
    );
    if (mayChoose)
      message.append(button(t("Choose how to read it"), () => this.#askHow(attempt), "quiet link"));
    else if (mayBePlain)
      message.append(
        button(t("Attach without reading it"), () => this.#upload(file, { table: "false" }), "quiet link"),
      );
    message.append(
      iconButton("close", t("Dismiss the message about {name}", { name: file.name }), () =>
        this.#drop(attempt),
      ),
    );
    return message;
  }

  /** One dialog at a time: another file that needs one keeps its button. @param {Attempt} attempt */
  #askHow(attempt) {
    const { chat } = this;
    const { conversation } = chat;
    if (chat.frame.querySelector("dialog[open]")) return;
    new TablePreview(chat, attempt.file.name, Promise.resolve(attempt.file), {}, async (file, options) => {
      await conversation.upload(file, options);
      this.#drop(attempt);
    });
  }

  /** @param {Attempt} attempt */
  #drop(attempt) {
    this.#attempts = this.#attempts.filter((each) => each !== attempt);
    this.changed();
  }
}
