/** @import { Call, ChatEvent, Clone, Data } from "./types.js" */

/** From plain detail. A `reset` never has data. @param {ChatEvent} event */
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

  /** What is going on, in a few words. */
  get summary() {
    const busy = this.clones.filter((each) => ["waiting", "running"].includes(each.status));
    if (busy.length) return `Looking in ${[...new Set(busy.map((each) => each.source))].join(", ")}`;
    const call = this.calls.find((each) => !each.outcome);
    if (call?.label) return call.label;
    if (call?.tool === "query") return `Querying ${call.arguments?.source}`;
    return call ? "Working" : "Thinking";
  }
}
