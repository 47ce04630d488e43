/** @import { Chat } from "../chat.js" */
/** @import { Child } from "../dom.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Approval, Call, Clone, Data } from "../types.js" */

import { button, h, iconButton, note, redraw } from "../dom.js";
import { asLines, duration, number, rowCount, words } from "../format.js";
import { said, t } from "../i18n.js";
import { Work } from "../work.js";
import { evidenceOf, showResult } from "./evidence.js";

/** The panel that shows how a turn is being worked out. */
export class Activity {
  #about = h("p", { class: "hint about" });
  #plan = h("div");
  #thoughts = h("p");
  #thinking = h("details", { open: true }, h("summary", {}, t("Thinking")), this.#thoughts);
  #clones = h("div");
  #calls = h("div");
  #research = h("div");
  #usage = h("div");
  #none = h("div");
  /** @type {WeakSet<Turn>} */
  #requested = new WeakSet();

  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
    const title = chat.isPlain ? t("How this was worked out") : t("Activity");
    const close = iconButton("close", t("Close activity"), () => chat.panels.hide("activity"));
    const sections = [this.#plan, this.#thinking, this.#clones, this.#calls, this.#research, this.#usage];
    this.element = h(
      "section",
      { class: "side activity", "aria-label": title, tabindex: -1 },
      h("header", {}, h("h2", {}, title), close),
      h("div", { class: "body", tabindex: 0 }, this.#about, ...sections, this.#none),
    );
  }

  /** @param {Turn | undefined} turn */
  draw(turn) {
    if (turn && !turn.work && !this.#requested.has(turn)) {
      this.#requested.add(turn);
      this.chat.conversation.loadWork(turn).catch(() => this.#requested.delete(turn));
    }
    const work = turn?.work ?? new Work();
    const { plan, thinking, pages, skills, usage } = work;
    // Who did each step means nothing to a member.
    const [clones, calls] = this.chat.isPlain ? [[], work.allCalls] : [work.clones, work.calls];
    this.element.classList.toggle("ended", turn?.ended ?? true);
    this.#about.textContent =
      turn?.question ?? t("The plan, the queries and the cost of each answer appear here.");
    this.#thinking.hidden = !thinking;
    redraw(this.#thoughts, thinking, () => [thinking]);
    section(this.#plan, t("Plan"), plan, () =>
      h("ul", { class: "plan" }, ...plan.map((item) => h("li", {}, mark(item.status), item.text))),
    );
    section(this.#clones, t("In parallel"), clones, () =>
      h("div", { class: "clones" }, ...clones.map((clone) => this.#clone(clone))),
    );
    section(this.#calls, t("Steps"), calls, () =>
      h("div", { class: "stack" }, ...calls.map((call) => this.#step(call, turn?.approvals ?? []))),
    );
    const read = [...pages, ...skills.map((skill) => t("skill: {name}", { name: skill }))];
    redraw(this.#research, read, () => {
      const names = h("ul", { class: "chips" }, ...read.map((name) => h("li", { class: "badge" }, name)));
      return [
        read.length > 0 &&
          h("details", {}, h("summary", {}, t("Research ({count})", { count: read.length })), names),
      ];
    });
    const stepless = turn?.ended && turn.work && !(plan.length || clones.length || calls.length || usage);
    redraw(this.#none, stepless, () => [stepless && h("p", { class: "hint" }, t("No steps were needed."))]);
    section(this.#usage, t("Usage"), usage ? [usage] : [], () => usage && totals(usage));
  }

  /** @param {Clone} clone */
  #clone({ source, goal, status, error, calls }) {
    return h(
      "div",
      { class: "work clone" },
      h("h4", {}, mark(status), source),
      goal && h("p", {}, goal),
      ...calls.flatMap((call) => this.#call(call)),
      error && note(error, "bad"),
    );
  }

  /** @param {Call} call @param {Approval[]} approvals */
  #step(call, approvals) {
    const status = call.outcome ? (call.outcome.error ? "failed" : "done") : "running";
    const { source, tool } = call.arguments ?? {};
    const title =
      said(call.label ?? "") ||
      (call.tool === "query" ? t("Query {source}", { source }) : words(String(tool ?? call.tool)));
    const edit = approvals.find((each) => each.edited && each.id === call.outcome?.approval_id);
    const asItRan = edit && call.arguments ? { ...call, arguments: edit.arguments } : call;
    const heading = h("h4", {}, mark(status), title, edit && ` (${t("edited")})`);
    return h("div", { class: "work" }, heading, ...this.#call(asItRan));
  }

  /** @param {Call} call @returns {Child[]} */
  #call({ arguments: given, outcome }) {
    const { isPlain } = this.chat;
    const text = given && asLines(given.query ?? given.code ?? given.arguments ?? given);
    const [found, error] = [outcome && this.#found(outcome), outcome?.error];
    return [
      text && h("pre", { tabindex: 0 }, text),
      error && (isPlain ? h("p", { class: "hint" }, said(error)) : note(error, "bad")),
      outcome && (found || !isPlain) && h("p", { class: "outcome" }, found, !isPlain && duration(outcome.ms)),
    ];
  }

  /** @param {Data} outcome @returns {Child} */
  #found({ tool, result, row_count: count, truncated, files }) {
    // An export's own result is the one row that counts those in its file.
    const exported = tool === "export" && files?.[0];
    if (exported)
      return h(
        "span",
        {},
        `${exported.name} · ${rowCount(exported.details.rows, Boolean(exported.details.incomplete))}`,
      );
    if (!result) return null;
    const rows = rowCount(count, truncated);
    const label = this.chat.isPlain ? t("See {rows}", { rows }) : `${result} · ${rows}`;
    return button(label, () => showResult(this.chat, evidenceOf(this.chat), result), "link");
  }
}

/** @param {HTMLElement} element @param {string} title @param {unknown[]} items @param {() => Child} build */
function section(element, title, items, build) {
  redraw(element, items, () => (items.length ? [h("h3", {}, title), build()] : []));
}

/** @param {string} status */
function mark(status) {
  const kind = { doing: "running", todo: "waiting" }[status] ?? status;
  const label = { running: t("running"), waiting: t("waiting"), done: t("done"), failed: t("failed") }[kind];
  return h("span", { class: `mark ${kind}`, role: "img", "aria-label": label ?? kind });
}

/** @param {Data} usage */
function totals(usage) {
  const input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
  const cost = usage.cost_usd;
  const figures = {
    [t("Tokens")]: number(input + usage.output_tokens),
    [t("Cached")]: number(Math.round((100 * usage.cache_read_tokens) / (input || 1)), "%"),
    [t("Cost")]: cost === null ? t("Unknown") : number(cost, "USD", { maximumSignificantDigits: 3 }),
  };
  const pairs = Object.entries(figures).map(([name, value]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value)),
  );
  return h("dl", { class: "usage" }, ...pairs);
}
