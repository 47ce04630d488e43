/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */

import { ApiError, SERVER } from "../api.js";
import { citedIn, pinButton } from "../boards/pin.js";
import { fill, h, icon } from "../dom.js";
import { said, t } from "../i18n.js";
import { openFile, pictureAt } from "../private-files.js";
import { answerChart } from "./answer-chart.js";
import { answerTable } from "./answer-table.js";

/**
 * The only place where markup becomes elements. The server has rendered and sanitized it.
 * @param {string} html
 */
function parsed(html) {
  // A template loads nothing, so files' paths can be dealt with before the host is asked for them.
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** A turn's answer, or as much of it as has been written. @param {Chat} chat @param {Turn} turn */
export function answerOf(chat, turn) {
  const isFinal = Boolean(turn.engine && turn.html);
  // A draft has citations as they are typed, which mean nothing yet.
  const html = isFinal ? turn.html : (turn.html || turn.draft_html || "").replace(/ ?\[[rf]\d+\]/g, "");
  const answer = answerFrom(chat, html, turn.deleted_files, turn);
  if (!isFinal) return answer;
  for (const table of answer.querySelectorAll("table")) {
    const result = citedFor(table);
    const shown = answerTable(table, turn.question);
    table.parentElement?.replaceWith(shown);
    if (result)
      shown.querySelector(".download")?.after(pinButton(chat, turn, { result, display: { kind: "table" } }));
  }
  // The text lists the options too, for clients that have no buttons.
  const lists = [...answer.children].filter((each) => each.matches("ul"));
  if (turn.options?.length) lists.at(-1)?.classList.add("listed-options");
  return answer;
}

/** The one result that a table, or the line above it, cites. @param {HTMLTableElement} table */
function citedFor(table) {
  const around = [table, table.parentElement?.previousElementSibling];
  const cited = new Set(around.flatMap((each) => (each ? citedIn(each) : [])));
  return cited.size === 1 ? [...cited][0] : null;
}

/**
 * @param {Chat} chat @param {string} html @param {string[]} deleted How the paths start of files that are gone.
 * @param {Turn} [turn] If it is the member's own, whose charts they can pin.
 */
export function answerFrom(chat, html, deleted = [], turn = undefined) {
  const answer = parsed(html);
  for (const link of answer.querySelectorAll('a[href^="/d/"]')) {
    const path = String(link.getAttribute("href"));
    const name = link.querySelector("img")?.alt ?? link.textContent ?? "";
    if (deleted.some((start) => path.startsWith(start))) link.replaceWith(gone(name));
    link.setAttribute("href", SERVER + path);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      chat.attempt(() =>
        openFile(chat.api, path).catch((error) => {
          if (error.status !== 404) throw error;
          link.replaceWith(gone(name));
        }),
      );
    });
  }
  for (const picture of answer.querySelectorAll("img")) load(chat, picture, turn);
  for (const paragraph of answer.querySelectorAll("p:only-child:not(:has(*))"))
    paragraph.textContent = said(paragraph.textContent ?? "");
  for (const { nextSibling: mark } of answer.querySelectorAll(".unverified"))
    if (mark instanceof Text) mark.data = mark.data.replace(/^ \(unverified\)/, ` (${t("unverified")})`);
  for (const citation of chat.isPlain ? answer.querySelectorAll(".citation") : []) {
    Object.assign(citation, {
      ariaLabel: t("See the data behind this"),
      title: t("See the data behind this"),
    });
    fill(citation, icon("rows"));
  }
  return answer;
}

/** @param {string} name */
function gone(name) {
  return h("span", { class: "gone" }, icon("file"), t("{name} is no longer there.", { name }));
}

/** @param {Chat} chat @param {HTMLImageElement} picture @param {Turn} [turn] */
async function load(chat, picture, turn) {
  const path = String(picture.getAttribute("src"));
  picture.removeAttribute("src");
  try {
    const { address, chart } = await pictureAt(chat.api, path);
    if (chart) (picture.closest("a") ?? picture).replaceWith(answerChart(chat, chart, path, turn));
    else picture.src = address;
  } catch (error) {
    const name = picture.alt;
    const isGone = error instanceof ApiError && error.status === 404;
    if (isGone) (picture.closest("a") ?? picture).replaceWith(gone(name));
    else picture.replaceWith(h("span", { class: "hint" }, t("{name} could not be loaded.", { name })));
  }
}

/** For a screen reader, once, instead of each piece of the draft. @param {Turn} turn */
export function spoken(turn) {
  if (turn.status === "cancelled") return t("Stopped.");
  if (turn.error) return `${t("That failed.")} ${said(turn.error.message)}`;
  const answer = parsed(turn.html);
  for (const citation of answer.querySelectorAll(".citation")) citation.remove();
  return `${t("Answer:")} ${answer.textContent?.slice(0, 1000)}`;
}
