/** @import { Chat } from "../chat.js" */
/** @import { Child } from "../dom.js" */
/** @import { Turn } from "../turn.js" */
/** @import { Approval, Call, Clone, Data } from "../types.js" */
import { button, h, iconButton, note, redraw } from "../dom.js";
import { asLines, counted, duration, words } from "../format.js";
import { Work } from "../work.js";
import { showResult } from "./evidence.js";

const BEFORE_ANY = {
  full: "The plan, the queries and the cost of each answer appear here.",
  plain: "The steps behind each answer appear here.",
};

/** The panel that shows how a turn is being worked out. */
export class Activity {
  #about = h("p", { class: "hint about" });
  #plan = h("div");
  #thoughts = h("p");
  #thinking = h("details", { open: true }, h("summary", {}, "Thinking"), this.#thoughts);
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
    const close = iconButton("close", "Close activity", () => chat.panels.hide("activity"));
    const sections = [this.#plan, this.#thinking, this.#clones, this.#calls, this.#research, this.#usage];
    this.element = h(
      "section",
      { class: "side activity", "aria-label": "Activity", tabindex: -1 },
      h("header", {}, h("h2", {}, "Activity"), close),
      h("div", { class: "body", tabindex: 0 }, this.#about, ...sections, this.#none),
    );
  }

  /** @param {Turn | undefined} turn */
  draw(turn) {
    if (turn && !turn.work && !this.#requested.has(turn)) {
      this.#requested.add(turn);
      this.chat.conversation.loadWork(turn).catch(() => this.#requested.delete(turn));
    }
    const { plan, thinking, clones, calls, pages, skills, usage } = turn?.work ?? new Work();
    this.element.classList.toggle("ended", turn?.ended ?? true);
    this.#about.textContent = turn?.question ?? BEFORE_ANY[this.chat.profile.detail];
    this.#thinking.hidden = !thinking;
    redraw(this.#thoughts, thinking, () => [thinking]);
    section(this.#plan, "Plan", plan, () =>
      h("ul", { class: "plan" }, ...plan.map((item) => h("li", {}, mark(item.status), item.text))),
    );
    section(this.#clones, "In parallel", clones, () =>
      h("div", { class: "clones" }, ...clones.map((clone) => this.#clone(clone))),
    );
    section(this.#calls, "Steps", calls, () =>
      h("div", { class: "stack" }, ...calls.map((call) => this.#step(call, turn?.approvals ?? []))),
    );
    const read = [...pages, ...skills.map((skill) => `skill: ${skill}`)];
    redraw(this.#research, read, () => {
      const names = h("ul", { class: "chips" }, ...read.map((name) => h("li", { class: "badge" }, name)));
      return [read.length > 0 && h("details", {}, h("summary", {}, `Research (${read.length})`), names)];
    });
    const stepless = turn?.ended && turn.work && !(plan.length || clones.length || calls.length || usage);
    redraw(this.#none, stepless, () => [stepless && h("p", { class: "hint" }, "No steps were needed.")]);
    section(this.#usage, "Usage", usage ? [usage] : [], () => usage && totals(usage));
  }

  /** @param {Clone} clone */
  #clone({ source, goal, status, error, calls }) {
    return h(
      "div",
      { class: "work clone" },
      h("h4", {}, mark(status), source),
      goal && h("p", {}, goal),
      ...calls.flatMap((call) => [call.label && h("p", {}, call.label), ...this.#call(call)]),
      error && note(error, "bad"),
    );
  }

  /** @param {Call} call @param {Approval[]} approvals */
  #step(call, approvals) {
    const status = call.outcome ? (call.outcome.error ? "failed" : "done") : "running";
    const { source, tool } = call.arguments ?? {};
    const title =
      call.label ?? (call.tool === "query" ? `Query ${source}` : words(String(tool ?? call.tool)));
    const edit = approvals.find((each) => each.edited && each.id === call.outcome?.approval_id);
    const asItRan = edit && call.arguments ? { ...call, arguments: edit.arguments } : call;
    const heading = h("h4", {}, mark(status), title, edit && " (edited)");
    return h("div", { class: "work" }, heading, ...this.#call(asItRan));
  }

  /** @param {Call} call @returns {Child[]} */
  #call({ arguments: given, outcome }) {
    const { result, row_count: rows, ms, error } = outcome ?? {};
    const text = given && asLines(given.query ?? given.code ?? given.arguments ?? given);
    return [
      text && h("pre", { tabindex: 0 }, text),
      error && note(error, "bad"),
      outcome &&
        h(
          "p",
          { class: "outcome" },
          result &&
            button(`${result} · ${counted(rows, "row")}`, () => showResult(this.chat, result), "link"),
          duration(ms),
        ),
    ];
  }
}

/** @param {HTMLElement} element @param {string} title @param {unknown[]} items @param {() => Child} build */
function section(element, title, items, build) {
  redraw(element, items, () => (items.length ? [h("h3", {}, title), build()] : []));
}

/** @param {string} status */
function mark(status) {
  const kind = { doing: "running", todo: "waiting" }[status] ?? status;
  return h("span", { class: `mark ${kind}`, role: "img", "aria-label": kind });
}

/** @param {Data} usage */
function totals(usage) {
  const input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
  const figures = {
    Tokens: (input + usage.output_tokens).toLocaleString(),
    Cached: `${Math.round((100 * usage.cache_read_tokens) / (input || 1))}%`,
    Cost: usage.cost_usd === null ? "Unknown" : `$${usage.cost_usd.toFixed(usage.cost_usd < 1 ? 3 : 2)}`,
  };
  const pairs = Object.entries(figures).map(([name, value]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value)),
  );
  return h("dl", { class: "usage" }, ...pairs);
}
