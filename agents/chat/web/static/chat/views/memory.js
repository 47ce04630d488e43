/** @import { Chat } from "../chat.js" */
/** @import { Data } from "../types.js" */

import { button, fill, h, iconButton, note } from "../dom.js";
import { messageOf, moment, size } from "../format.js";
import { t } from "../i18n.js";
import { confirm, Dialog, item, listOf } from "./dialog.js";

const PAGE = 50;

/** @param {Chat} chat */
export function showMemory(chat) {
  const { api } = chat;
  const dialog = new Dialog(chat, t("Memory"), "wide");
  /** @type {Data[]} */
  let passages = [];
  let loads = 0;
  const search = h("input", { type: "search", maxlength: 200, input: () => load().catch(fail) });
  const found = h("div", { class: "stack" });

  /** @param {string} title @param {string} text @param {((text: string) => Promise<unknown>) | null} save */
  function edit(title, text, save) {
    const editor = new Dialog(chat, title);
    const input = h("textarea", { rows: 8, readonly: !save }, text);
    editor.show(h("label", { class: "field" }, t("Text"), input));
    if (save)
      editor.offer(
        button(t("Save"), () => editor.finish(() => save(input.value).then(() => load())), "primary"),
      );
  }

  /** @param {string} name @param {string} route */
  function forget(name, route) {
    return iconButton("trash", t("Forget {name}", { name }), () =>
      confirm(chat, t("Forget this?"), name, t("Forget"), () => api.call("DELETE", route).then(() => load())),
    );
  }

  /** @param {Data} file */
  function fileRow({ path, size: bytes }) {
    const route = `files/${path.split("/").map(encodeURIComponent).join("/")}`;
    const shared = path.startsWith("shared/");
    const mine = !shared || chat.profile.role === "admin";
    const open = async () => {
      const { content, version } = await api.get(route);
      edit(path, content, mine ? (text) => api.call("PUT", route, { content: text, version }) : null);
    };
    return item(
      path,
      `${shared ? t("Shared with everyone") : t("Only yours")} · ${size(bytes)}`,
      button(mine ? t("Edit") : t("Read"), () => dialog.attempt(open), "quiet"),
      mine && forget(path, route),
    );
  }

  /** @param {Data} passage */
  function passageRow({ id, text, at }) {
    const correct = () =>
      edit(t("Correct this"), text, (typed) => api.call("PUT", `memory/${id}`, { text: typed }));
    // A passage is worded for the model, to which "You" is itself.
    const shown = text
      .replace(/^User: /, "")
      .replace(/^You: /m, `${t("Answer:")} `)
      .replaceAll("**", "");
    return item(
      shown,
      moment(at),
      button(t("Edit"), correct, "quiet"),
      forget(`“${shown.slice(0, 80)}”`, `memory/${id}`),
    );
  }

  async function load(older = false) {
    const own = ++loads;
    const words = search.value.trim();
    const before = older ? passages.at(-1)?.id : "";
    const page = await api.get(`memory?${new URLSearchParams({ limit: String(PAGE), before, q: words })}`);
    if (own !== loads) return; // More has been typed since.
    passages = [...(older ? passages : []), ...page.passages];
    const nothing = words && t("Nothing matches.");
    fill(
      found,
      h("h3", {}, t("Notes")),
      listOf(
        page.files.map(fileRow),
        nothing || t("Say “remember that…” in the chat, and it is noted here."),
      ),
      h("h3", {}, t("From earlier conversations")),
      listOf(passages.map(passageRow), nothing || t("Nothing yet.")),
      page.passages.length === PAGE && button(t("Show older"), () => dialog.attempt(() => load(true))),
    );
  }

  /** A search is not an `attempt`, which would drop the keys that are typed meanwhile. @param {unknown} error */
  function fail(error) {
    fill(found, note(messageOf(error), "bad"));
  }

  dialog.show(h("label", { class: "field" }, t("Search what is remembered"), search), found);
  dialog.attempt(load);
}
