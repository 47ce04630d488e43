/** @import { Chat } from "../chat.js" */
/** @import { Artifact, Preview } from "../types.js" */

import { ApiError } from "../api.js";
import { button, fill, h, note } from "../dom.js";
import { messageOf } from "../format.js";
import { plural, t } from "../i18n.js";
import { pathOf } from "../private-files.js";
import { Dialog } from "./dialog.js";
import { linesTable, noteList } from "./table-lines.js";

export const TABLE = /\.(csv|tsv|xlsx)$/i;
/** The choices that settle a spelling. They appear when the file needs them. */
const spellings = () => ({
  dates: { dmy: t("Day comes first"), mdy: t("Month comes first") },
  decimal: { point: t("Decimal point"), comma: t("Decimal comma") },
});
const HEADER_CHOICES = 40;

/** Without the advice that is meant for a program. @param {string} message */
export function forPeople(message) {
  return message
    .replace(/ [A-Z][^."]*\b(dates|decimal|header_row|skip|table)=[^.]*\./g, "")
    .replaceAll("`", "");
}

/** Shows how a table is read, and lets the member choose its sheet, header row, encoding and rows. */
export class TablePreview {
  #fields = h("div", { class: "choices" });
  #verdict = h("div", { class: "stack", role: "status" }, h("p", { class: "hint" }, t("Reading…")));
  #table = h("div", { class: "scroll", tabindex: 0, hidden: true });
  /** One request at a time, since each sends the whole file. */
  #reading = false;
  #options;

  /**
   * @param {Chat} chat @param {string} name @param {Promise<File>} file @param {Record<string, string>} options
   * @param {(file: File, options: Record<string, string>) => Promise<unknown>} attach
   */
  constructor(chat, name, file, options, attach) {
    this.conversation = chat.conversation;
    this.file = file;
    this.attach = attach;
    this.#options = options;
    this.dialog = new Dialog(chat, t("How {name} is read", { name }), "wide preview");
    this.dialog.show(this.#fields, this.#verdict, this.#table);
    this.#read();
  }

  /** Another reading replaces a file that is still unsent, and otherwise goes with the next message. @param {Chat} chat @param {Artifact} old */
  static ofAttached(chat, old) {
    if (chat.frame.querySelector("dialog.preview")) return;
    const { conversation } = chat;
    const file = chat.api
      .send("GET", pathOf(old.url))
      .then(async (reply) => new File([await reply.blob()], old.name));
    new TablePreview(chat, old.name, file, { ...old.details.options }, async (content, options) => {
      const unsent = conversation.uploads.of(undefined).find((each) => each.id === old.id);
      const { id } = await conversation.upload(content, options);
      if (unsent && id !== old.id) await conversation.uploads.remove(unsent);
    });
  }

  /** @param {Record<string, string>} changes An empty value takes a choice back. */
  #choose(changes) {
    const chosen = Object.entries({ ...this.#options, ...changes }).filter(([, value]) => value);
    this.#options = Object.fromEntries(chosen);
    this.#read();
  }

  /** @param {number} number @param {boolean} used */
  #chooseRow(number, used) {
    const [mine, other] = used ? ["keep", "skip"] : ["skip", "keep"];
    const [added, opposed] = [mine, other].map((name) => new Set(this.#options[name]?.split(",")));
    if (!opposed.delete(String(number))) added.add(String(number));
    this.#choose({ [mine]: [...added].join(), [other]: [...opposed].join() });
  }

  async #read() {
    if (this.#reading) return;
    this.#reading = true;
    this.dialog.element.setAttribute("aria-busy", "true");
    const options = this.#options;
    try {
      const preview = await this.conversation.preview(await this.file, options);
      if (options === this.#options) this.#show(preview);
    } catch (error) {
      fill(this.#verdict, note(forPeople(messageOf(error)), "bad"));
      this.dialog.offer(button(t("Try again"), () => this.#read()));
    }
    this.#reading = false;
    this.dialog.element.removeAttribute("aria-busy");
    if (options !== this.#options) this.#read();
  }

  /** @param {Preview} preview */
  #show(preview) {
    const { problem, row_count: rows, columns, notes, lines } = preview;
    const focused = this.dialog.element.querySelector(":focus")?.getAttribute("aria-label");
    fill(this.#fields, ...this.#choices(preview));
    const some = lines.filter((line) => line.values).length < rows ? ` ${t("Not all are shown here.")}` : "";
    const read = {
      rows: plural(rows, "{count} row", "{count} rows"),
      columns: plural(columns.length, "{count} column", "{count} columns"),
    };
    fill(
      this.#verdict,
      problem
        ? note(forPeople(problem), "warn")
        : h("p", {}, t("{rows} and {columns} are read.", read), some),
      noteList(notes),
    );
    this.#table.hidden = !lines.length;
    fill(
      this.#table,
      linesTable(preview, (number, used) => this.#chooseRow(number, used)),
    );
    const settling = Object.entries(spellings()).flatMap(([name, labels]) =>
      Object.entries(problem?.includes(`${name}=`) ? labels : {}).map(([value, label]) =>
        button(label, () => this.#finish({ ...this.#options, [name]: value })),
      ),
    );
    this.dialog.offer(
      button(t("Attach without reading it"), () => this.#finish({ table: "false" }), "quiet"),
      ...settling,
      !problem && button(t("Use this"), () => this.#finish(this.#options), "primary"),
    );
    for (const control of this.dialog.element.querySelectorAll("select, input"))
      if (control instanceof HTMLElement && control.getAttribute("aria-label") === focused) control.focus();
  }

  /** @param {Preview} preview */
  #choices({ sheets, sheet, encodings, encoding, header_row: header, hidden_rows: hidden, lines }) {
    const options = this.#options;
    const afresh = { header_row: "", keep: "", skip: "" };
    /** @param {string} label @param {string} name @param {string[][]} choices @param {unknown} value */
    const field = (label, name, choices, value, reset = {}) => {
      const known = choices.some(([each]) => each === String(value));
      const all = known ? choices : [["", t("Choose…")], ...choices];
      const items = all.map(([each, text]) =>
        h("option", { value: each, selected: each === String(value) }, text),
      );
      const select = h("select", { "aria-label": label }, ...items);
      select.addEventListener("change", () => this.#choose({ ...reset, [name]: select.value }));
      return h("label", { class: "field" }, label, select);
    };
    const headers = lines
      .filter((line, at) => at < HEADER_CHOICES || line.number === header)
      .map(({ number, cells }) => [
        String(number),
        `${number}: ${cells.filter(Boolean).join(", ").slice(0, 40)}`,
      ]);
    const hiding = { keep: t("Include them"), skip: t("Leave them out") };
    return [
      sheets.length > 1 &&
        field(
          t("Sheet"),
          "sheet",
          sheets.map((name) => [name, name]),
          sheet,
          afresh,
        ),
      headers.length > 0 && field(t("Header row"), "header_row", headers, header),
      Object.keys(encodings).length > 0 &&
        field(t("Encoding"), "encoding", Object.entries(encodings), options.encoding ?? encoding),
      hidden > 0 && field(t("Hidden rows"), "hidden", Object.entries(hiding), options.hidden ?? "keep"),
      options.dates && field(t("Dates"), "dates", Object.entries(spellings().dates), options.dates),
      options.decimal && field(t("Numbers"), "decimal", Object.entries(spellings().decimal), options.decimal),
    ];
  }

  /** If that leaves another doubt, the preview shows it. @param {Record<string, string>} options */
  async #finish(options) {
    await this.dialog.attempt(async () => {
      try {
        await this.attach(await this.file, options);
        this.dialog.element.close();
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 422) || options.table) throw error;
        this.#choose(options);
      }
    });
  }
}
