/** @import { Chat } from "../chat.js" */
import { button } from "../dom.js";

/** After a click that moves things, the second half of a double click could land on anything. @param {HTMLElement} frame */
export function ignoreSecondClick(frame) {
  const ignore = (/** @type {MouseEvent} */ event) => event.detail > 1 && event.stopPropagation();
  frame.addEventListener("click", ignore, { capture: true, once: true });
}

/** A button that asks a question, once however it is clicked. @param {Chat} chat @param {string} question */
export function askButton(chat, question, label = question, kind = "") {
  function ask() {
    ignoreSecondClick(chat.frame);
    if (!chat.conversation.turns.some((turn) => !turn.ended && turn.question === question))
      chat.ask(question);
  }
  return button(label, ask, kind);
}
