/** @import { Chat } from "../chat.js" */
import { button } from "../dom.js";

/** A button that asks a question, once however it is clicked. @param {Chat} chat @param {string} question */
export function askButton(chat, question, label = question, kind = "") {
  /** Asking moves the thread, so the second half of a double click could land on anything. @param {MouseEvent} event */
  const ignoreSecond = (event) => event.detail > 1 && event.stopPropagation();
  function ask() {
    chat.frame.addEventListener("click", ignoreSecond, { capture: true, once: true });
    if (!chat.conversation.turns.some((turn) => !turn.ended && turn.question === question))
      chat.ask(question);
  }
  return button(label, ask, kind);
}
