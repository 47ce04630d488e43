/** @import { Turn } from "../turn.js" */
import { SERVER } from "../api.js";

/**
 * The only place where markup becomes elements. The server has rendered and sanitized it.
 * @param {string} html
 */
export function answerFrom(html) {
  // A template loads nothing, so files' paths can be pointed at Descant before the host is asked for them.
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const name of ["src", "href"]) {
    for (const element of template.content.querySelectorAll(`[${name}^="/d/"]`)) {
      element.setAttribute(name, SERVER + element.getAttribute(name));
    }
  }
  return template.content;
}

/** For a screen reader, once, instead of each piece of the draft. @param {Turn} turn */
export function spoken(turn) {
  if (turn.status === "cancelled") return "Stopped.";
  if (turn.error) return `That failed. ${turn.error.message}`;
  const answer = answerFrom(turn.html);
  for (const citation of answer.querySelectorAll(".citation")) citation.remove();
  return `Answer: ${answer.textContent?.slice(0, 1000)}`;
}
