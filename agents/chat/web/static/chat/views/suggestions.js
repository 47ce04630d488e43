/** @import { Chat } from "../chat.js" */
/** @import { Turn } from "../turn.js" */
import { button, fill, h, icon, redraw } from "../dom.js";
import { locale, t } from "../i18n.js";
import { askButton, ignoreSecondClick } from "./asking.js";
import { avatar } from "./branding.js";

const AT_FIRST = 6;

/** A failure only means that there are none. @param {Chat} chat @param {string} [run] @returns {Promise<string[]>} */
async function suggested(chat, run = "") {
  const reply = await chat.api.get(`suggestions?run=${run}&locale=${locale()}`).catch(() => null);
  return reply?.results.map((/** @type {{text: string}} */ each) => each.text) ?? [];
}

/** What an empty conversation shows. @param {Chat} chat */
export function welcome(chat) {
  const { host, profile } = chat;
  const list = h("div", { class: "suggestions" });
  /** @param {string[]} questions */
  const offer = (questions) => {
    const buttons = questions.map((text) => askButton(chat, text));
    const showAll = () => {
      ignoreSecondClick(chat.frame);
      fill(list, ...buttons);
      buttons[AT_FIRST].focus();
    };
    const more = buttons.length > AT_FIRST && button(t("Show more"), showAll, "quiet");
    fill(list, ...buttons.slice(0, AT_FIRST), more);
  };
  const own = host.getAttribute("suggestions")?.split("|");
  if (own || profile.suggestions.length)
    offer((own ?? profile.suggestions).map((text) => text.trim()).filter(Boolean));
  else suggested(chat).then(offer);
  const name = host.getAttribute("assistant-name");
  return h(
    "div",
    { class: "welcome" },
    h("div", { class: "byline" }, avatar(host), name),
    h("h3", { dir: "auto" }, host.getAttribute("greeting") || t("What would you like to know?")),
    h("p", {}, t("Ask about your data. Click any figure in an answer to see where it came from.")),
    list,
  );
}

/** Under the latest answer, unless that asks something itself. */
export class NextQuestions {
  element = h("div");

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
  }

  /** @param {Turn | undefined} turn */
  draw(turn) {
    const run = turn?.status === "done" && !turn.options && turn.id;
    redraw(this.element, run, () => [run && this.#list(run)]);
  }

  /** @param {string} run */
  #list(run) {
    const list = h("div", { class: "next", role: "group", "aria-label": t("Ask next"), hidden: true });
    suggested(this.chat, run).then((questions) => {
      const buttons = questions.map((text) => askButton(this.chat, text));
      for (const each of buttons) each.prepend(icon("onward"));
      fill(list, ...buttons);
      list.hidden = !questions.length;
    });
    return list;
  }
}
