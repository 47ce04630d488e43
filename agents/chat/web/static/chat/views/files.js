/** @import { Chat } from "../chat.js" */
/** @import { Artifact } from "../types.js" */

import { SERVER } from "../api.js";
import { button, h, icon, iconButton } from "../dom.js";
import { moment, size } from "../format.js";
import { t } from "../i18n.js";
import { openFile, pathOf } from "../private-files.js";
import { copyable } from "./copyable.js";
import { confirm, Dialog, item, listOf } from "./dialog.js";

/**
 * @param {Chat} chat @param {Artifact} file
 * @param {Chat | Dialog} place Where a failure is shown.
 */
export function fileLink(chat, { name, url, size: bytes }, place = chat) {
  /** @param {Event} event */
  function click(event) {
    event.preventDefault();
    place.attempt(() => openFile(chat.api, pathOf(url)));
  }
  // An old event may list a file without an address.
  const attributes = url ? { class: "chip", href: SERVER + pathOf(url), click } : { class: "chip" };
  return h("a", attributes, icon("file"), h("span", {}, name), h("small", {}, size(bytes)));
}

/** @param {Chat} chat */
export function showFiles(chat) {
  const dialog = new Dialog(chat, t("Files"), "wide");

  /** @param {Artifact} file */
  function row(file) {
    const path = `artifacts/${file.id}`;
    /** @param {string} title @param {string} text @param {string} verb @param {string} target */
    const ending = (title, text, verb, target) => () =>
      confirm(chat, title, text, verb, () =>
        chat.api.call("DELETE", target).then(() => {
          if (target === path) chat.forgetFile(file);
          return load();
        }),
      );
    const remove = ending(
      t("Delete this file?"),
      t("{name} will go, with any link to it.", { name: file.name }),
      t("Delete"),
      path,
    );
    const revoke = ending(
      t("Revoke the public link?"),
      t(
        "Only you will be able to open {name}. Links to it in messages that were sent will stop working too.",
        { name: file.name },
      ),
      t("Revoke"),
      `${path}/link`,
    );
    /** @param {MouseEvent} [event] */
    const share = (event) =>
      // The second half of a double click could land on what the first has put under the pointer.
      (event?.detail ?? 0) < 2 && dialog.attempt(() => chat.api.call("POST", `${path}/link`, {}).then(load));
    const origin = file.run_id ? t("Made for an answer") : t("Attached by you");
    const entry = item(
      fileLink(chat, file, dialog),
      [origin, moment(file.created_at), !file.public_url && t("Only you can open it")]
        .filter(Boolean)
        .join(" · "),
      !file.public_url && button(t("Make a public link"), share, "quiet"),
      iconButton("trash", t("Delete {name}", { name: file.name }), remove),
    );
    if (file.public_url) entry.append(publicLink(file, revoke));
    return entry;
  }

  async function load() {
    const { results } = await chat.api.get("artifacts?limit=500");
    dialog.show(listOf(results.map(row), t("Exports, charts and files that you attach are kept here.")));
  }

  dialog.attempt(load);
}

/** @param {Artifact} file @param {() => void} revoke */
function publicLink({ name, public_url: url, public_until: until }, revoke) {
  const reach = until
    ? t("Anyone who has it can open the file until {time}.", { time: moment(until) })
    : t("Anyone who has it can open the file.");
  return h(
    "div",
    { class: "public" },
    h("p", { class: "hint" }, h("span", { class: "badge warn" }, t("Public link")), " ", reach),
    ...copyable(url ?? "", t("Public link to {name}", { name })),
    button(t("Revoke"), revoke),
  );
}
