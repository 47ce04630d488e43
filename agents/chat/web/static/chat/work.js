/** @import { Call, ChatEvent, Clone, Data } from "./types.js" */
import { said, t } from "./i18n.js";

/** From plain detail. A `reset` needs no data. @param {ChatEvent} event */
export function withheld({ type, data }) {
  return type !== "reset" && !Object.keys(data).length;
}

/** How a turn was worked out, folded from its events. */
export class Work {
  /** @type {{text: string, status: string}[]} */
  plan = [];
  thinking = "";
  /** @type {string[]} */
  pages = [];
  /** @type {string[]} */
  skills = [];
  /** @type {Clone[]} */
  clones = [];
  /** The brain's own. @type {Call[]} */
  calls = [];
  /** @type {Data | null} */
  usage = null;
  #wasThinking = false;

  /** @param {ChatEvent} event */
  apply({ type, data }) {
    const clone = this.clones.find((each) => each.clone === data.clone);
    const calls = clone?.calls ?? this.calls;
    switch (type) {
      case "plan":
        this.plan = data.items;
        break;
      case "thinking":
        this.thinking += (this.thinking && !this.#wasThinking ? "\n\n" : "") + data.text;
        break;
      case "research":
        this.pages = [...new Set([...this.pages, ...data.pages])];
        this.skills = [...new Set([...this.skills, ...data.skills])];
        break;
      case "delegate":
        for (const task of data.tasks) this.clones.push({ ...task, status: "waiting", calls: [] });
        break;
      case "clone":
        // A retried clone starts again.
        if (clone) Object.assign(clone, data, data.status === "running" && { calls: [] });
        break;
      case "tool_call":
        calls.push({ id: data.id, tool: data.tool, arguments: data.arguments, label: data.label });
        break;
      case "tool_result": {
        const call = calls.findLast((each) => each.id === data.id);
        if (call) call.outcome = data;
        break;
      }
      case "usage":
        this.usage = data;
        break;
    }
    this.#wasThinking = type === "thinking";
  }

  /** Its own and its clones'. */
  get allCalls() {
    return [...this.clones.flatMap((each) => each.calls), ...this.calls];
  }

  /** What it has done so far, in everyday words. */
  get behind() {
    const planned = this.plan.filter((item) => item.status === "done").map((item) => item.text);
    const labels = this.allCalls.flatMap(({ label, outcome }) =>
      label && outcome && !outcome.error ? said(label) : [],
    );
    return [...new Set(this.plan.length ? planned : labels)];
  }

  /** What is going on, in a few words. @param {boolean} isPlain Sources have names that only staff know. */
  summary(isPlain) {
    const doing = this.plan.find((item) => item.status === "doing");
    if (isPlain && doing) return doing.text;
    const busy = this.clones.filter((each) => ["waiting", "running"].includes(each.status));
    const sources = [...new Set(busy.map((each) => each.source))].join(", ");
    if (sources) return isPlain ? t("Looking up your data") : t("Looking in {sources}", { sources });
    const call = this.calls.find((each) => !each.outcome);
    if (call?.label) return said(call.label);
    if (call?.tool === "query") return t("Querying {source}", { source: call.arguments?.source });
    return call ? t("Working") : t("Thinking");
  }
}
