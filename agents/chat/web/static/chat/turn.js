/** @import { Approval, Artifact, ChatEvent, Data } from "./types.js" */
import { Work, withheld } from "./work.js";

const ENDED = ["done", "failed", "cancelled"];

/** A message and its answer. */
export class Turn {
  /** Null until the server has accepted the message. @type {string | null} */
  id = null;
  /** The idempotency key, if it was sent from here. */
  key = "";
  /** No file that was attached later belongs to it. */
  created_at = "";
  /** Its run's status, or `sending`. */
  status = "sending";
  /** Rendered and sanitized by the server. */
  html = "";
  /** What had been written when it was stopped. No figure in it has been checked. @type {string | null} */
  draft_html = null;
  /** How the paths start of files that it links to and that are gone. @type {string[]} */
  deleted_files = [];
  engine = "";
  partial = false;
  /** Why it has not started. */
  /** Why it waits, until its next event. @type {{ reason: string, message: string } | null} */
  delay = null;
  /** @type {string[] | null} */
  options = null;
  /** @type {Artifact[]} */
  files = [];
  /** @type {Data[]} */
  warnings = [];
  /** @type {Approval[]} */
  approvals = [];
  /** @type {Data | null} */
  error = null;
  /** @type {string | null} */
  rating = null;
  /** Null for a turn from the history, until somebody asks. @type {Work | null} */
  work = new Work();

  /** @param {string} question */
  constructor(question) {
    this.question = question;
  }

  /** @param {Data} row A turn of the history route. */
  static from({ run_id, ...row }) {
    const turn = Object.assign(new Turn(row.question), { id: run_id, created_at: row.created_at });
    // The stream replays an unfinished turn from its start.
    if (!ENDED.includes(row.status)) return Object.assign(turn, { status: "queued" });
    return Object.assign(turn, row, { html: row.html ?? "", work: null });
  }

  get ended() {
    return ENDED.includes(this.status);
  }

  get pending() {
    return this.approvals.filter((approval) => approval.status === "pending");
  }

  /** @param {Approval} approval */
  record(approval) {
    const at = this.approvals.findIndex((each) => each.id === approval.id);
    this.approvals.splice(at < 0 ? this.approvals.length : at, 1, approval);
  }

  /** @param {ChatEvent} event */
  apply(event) {
    const { type, data } = event;
    if (withheld(event)) return;
    this.work?.apply(event);
    this.delay = type === "backpressure" ? { reason: data.reason, message: data.message } : null;
    switch (type) {
      case "message":
        this.status = "running";
        break;
      case "text":
        this.html = data.html ?? this.html;
        break;
      case "reset":
        if (data.reason === "stopped") this.draft_html = this.html;
        this.html = "";
        break;
      case "warning":
        this.warnings.push(data);
        break;
      case "approval":
      case "decision":
        this.record(/** @type {Approval} */ (data));
        break;
      case "tool_result": {
        const approval = this.approvals.find((each) => each.id === data.approval_id);
        if (approval?.status === "approved")
          this.record({ ...approval, outcome: data.outcome, caveat: data.caveat });
        break;
      }
      case "finalize": {
        const { html, engine, options, partial, files = [] } = data;
        Object.assign(this, { html, engine, options, partial, files });
        break;
      }
      case "error":
        this.error = data;
        break;
      case "done":
        this.status = data.status;
        break;
    }
  }
}
