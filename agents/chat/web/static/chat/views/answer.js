/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
import { ApiError, SERVER } from "../api.js";
import { h } from "../dom.js";
import { openFile, pictureAddress } from "../private-files.js";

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

/** @param {Chat} chat @param {string} html */
export function answerFrom(chat, html) {
  const answer = parsed(html);
  for (const link of answer.querySelectorAll('a[href^="/d/"]')) {
    const path = String(link.getAttribute("href"));
    link.setAttribute("href", SERVER + path);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      chat.attempt(() => openFile(chat.api, path));
    });
  }
  for (const picture of answer.querySelectorAll("img")) load(chat, picture);
  return answer;
}

/** @param {Chat} chat @param {HTMLImageElement} picture */
async function load(chat, picture) {
  const path = String(picture.getAttribute("src"));
  picture.removeAttribute("src");
  try {
    picture.src = await pictureAddress(chat.api, path);
  } catch (error) {
    const why =
      error instanceof ApiError && error.status === 404 ? "is no longer there" : "could not be loaded";
    picture.replaceWith(h("span", { class: "hint" }, `${picture.alt} ${why}.`));
  }
}

/** For a screen reader, once, instead of each piece of the draft. @param {Turn} turn */
export function spoken(turn) {
  if (turn.status === "cancelled") return "Stopped.";
  if (turn.error) return `That failed. ${turn.error.message}`;
  const answer = parsed(turn.html);
  for (const citation of answer.querySelectorAll(".citation")) citation.remove();
  return `Answer: ${answer.textContent?.slice(0, 1000)}`;
}
