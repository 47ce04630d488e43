/** @import { Chat } from "../chat.js" */
/** @import { Artifact } from "../types.js" */
import { SERVER } from "../api.js";
import { h, icon, iconButton } from "../dom.js";
import { size } from "../format.js";
import { confirm, Dialog, item, listOf } from "./dialog.js";

/** @param {Artifact} file */
export function fileLink({ name, url, size: bytes }) {
  // By its path, since the browser may know the server by another name than the worker does.
  const href = url && SERVER + url.slice(url.lastIndexOf("/d/"));
  const attributes = { class: "chip", href, target: "_blank", rel: "noopener noreferrer" };
  return h("a", attributes, icon("file"), h("span", {}, name), h("small", {}, size(bytes)));
}

/** @param {Chat} chat */
export function showFiles(chat) {
  const dialog = new Dialog(chat, "Files");

  /** @param {Artifact} file */
  function row(file) {
    const remove = () =>
      confirm(
        chat,
        "Delete this file?",
        `The link to ${file.name} will stop working.`,
        "Delete",
        async () => {
          await chat.api.call("DELETE", `artifacts/${file.id}`);
          await load();
        },
      );
    const origin = file.run_id ? "Made for an answer" : "Attached by you";
    return item(fileLink(file), origin, iconButton("trash", `Delete ${file.name}`, remove));
  }

  async function load() {
    const { results } = await chat.api.get("artifacts?limit=500");
    dialog.show(listOf(results.map(row), "Exports, charts and files that you attach are kept here."));
  }

  dialog.attempt(load);
}
