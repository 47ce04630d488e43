/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Data } from "../types.js" */

import { SERVER } from "../api.js";
import { button, h } from "../dom.js";
import { moment } from "../format.js";
import { t } from "../i18n.js";
import { copyable } from "./copyable.js";
import { Dialog, item } from "./dialog.js";
import { PARAMETER } from "./shared.js";

/** @param {Chat} chat @param {Turn} turn */
export function shareButton(chat, turn) {
  return button(t("Share"), () => showShares(chat, turn), "quiet");
}

/** Makes and revokes the links of the turn's conversation. @param {Chat} chat @param {Turn} turn */
function showShares(chat, turn) {
  const dialog = new Dialog(chat, t("Share with colleagues"));
  const path = `conversations/${chat.conversation.id}/shares`;

  /** @param {Data} share */
  function row({ id, url, run_id, question, created_at }) {
    /** @param {MouseEvent} [event] */
    const revoke = (event) =>
      (event?.detail ?? 0) < 2 && dialog.attempt(() => chat.api.call("DELETE", `shares/${id}`).then(load));
    const kind = run_id ? t("One answer") : t("The conversation until then");
    const entry = item(question ?? kind, `${kind} · ${moment(created_at)}`);
    const link = copyable(withinReach(url, id), t("Link for colleagues"));
    entry.append(h("div", { class: "public" }, ...link, button(t("Revoke"), revoke)));
    return entry;
  }

  /** @param {Data} body */
  function share(body) {
    return dialog.attempt(async () => {
      await chat.api.call("POST", path, body);
      await load();
      dialog.element.querySelector("input")?.select();
    });
  }

  async function load() {
    /** @type {{results: Data[]}} */
    const { results } = await chat.api.get(path);
    dialog.show(
      h(
        "p",
        {},
        t(
          "Colleagues with at least your access can read the answer, with its data and files. Others see only the question, to ask for themselves. Nobody outside {tenant} can open the link.",
          { tenant: chat.profile.tenant.name },
        ),
      ),
      results.length > 0 && h("ul", { class: "items" }, ...results.map(row)),
    );
    const isShared = results.some((each) => each.run_id === turn.id);
    dialog.offer(
      button(t("Share the conversation so far"), () => share({})),
      !isShared && button(t("Share this answer"), () => share({ run_id: turn.id }), "primary"),
    );
  }

  dialog.attempt(load);
}

/**
 * Unless the operator has named the host's page, a link leads to Descant's own, where a widget's users have no login.
 * @param {string} url @param {string} id
 */
function withinReach(url, id) {
  if (location.origin === SERVER || new URL(url).origin !== SERVER) return url;
  // Without the page's own parameters, which may be private.
  return `${location.origin}${location.pathname}?${PARAMETER}=${id}`;
}
