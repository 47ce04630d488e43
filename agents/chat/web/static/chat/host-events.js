/** @import { Chat } from "./chat.js" */
/** @import { Turn } from "./turn.js" */
/** @import { Approval, ChatEvent } from "./types.js" */
import { recall, remember } from "./stored.js";

const OUTCOMES = ["done", "failed", "unknown"];
const POLL_MS = 1000;
const POLLS = 60;
const REMEMBERED = 100;

/** @param {HTMLElement} host @param {string} name @param {object} detail */
export function tell(host, name, detail) {
  host.dispatchEvent(new CustomEvent(`descant-${name}`, { detail, bubbles: true, composed: true }));
}

/** Tells the host's page of answers and actions, each once. */
export class HostEvents {
  /** @param {Chat} chat */
  constructor(chat) {
    this.chat = chat;
  }

  /** @param {Turn} turn @param {ChatEvent} event */
  follow(turn, { type, data }) {
    const { host, conversation } = this.chat;
    if (type === "done") {
      const { id, question, status } = turn;
      tell(host, "answer", { id, conversation: conversation.id, question, status });
    }
    const approval = type === "tool_result" && turn.approvals.find((each) => each.id === data.approval_id);
    if (approval) this.#acted(approval);
  }

  /** No stream brings the outcome of an action in another conversation. @param {Approval} decided */
  async awaitOutcome(decided) {
    let approval = decided;
    for (let polls = 0; polls < POLLS && approval.status === "approved" && !this.#acted(approval); polls++) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (this.chat.closed) return;
      approval = await this.chat.api.get(`approvals/${approval.id}`).catch(() => approval);
    }
  }

  /** Whether it has an outcome. @param {Approval} approval */
  #acted({ id, tool, arguments: given, outcome }) {
    if (!OUTCOMES.includes(outcome ?? "")) return false;
    // A reload replays an unfinished turn, and the host may well reload on this very event.
    const key = `told:${this.chat.memberKey}`;
    const told = recall("sessionStorage", key).split(" ");
    if (told.includes(id)) return true;
    remember("sessionStorage", key, [...told, id].slice(-REMEMBERED).join(" "));
    tell(this.chat.host, "action", { id, tool, arguments: given, outcome });
    return true;
  }
}
