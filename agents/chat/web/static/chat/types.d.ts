// What the server sends. docs/api.md describes each field.

export type Data = Record<string, any>;

export interface ChatEvent {
  seq: number | null;
  run_id: string | null;
  type: string;
  data: Data;
}

export interface Message {
  text: string;
  /** Sending it again with this adds nothing. */
  key: string;
  context?: Data;
}

export interface Profile {
  email: string;
  role: "admin" | "member";
  group: string | null;
  detail: "plain" | "full";
  tenant: { slug: string; name: string; timezone: string };
  suggestions: string[];
  limits: { message_chars: number; upload_bytes: number };
}

export interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  items?: Schema;
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  format?: string;
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
}

export interface Approval {
  id: string;
  tool: string;
  summary: string;
  arguments: Data;
  schema: Schema;
  risk: string;
  decisions: string[];
  needs_admin: boolean;
  held?: boolean;
  status: string;
  edited: boolean;
  title?: string;
  current_of?: string[];
  current?: unknown;
  requested_by: string;
  requested_at?: string;
  waits_for?: string[];
  decided_by: string | null;
  reason: string;
  outcome: string | null;
  failure?: string;
  caveat?: string;
}

export interface Artifact {
  id: string;
  name: string;
  size: number;
  url: string;
  public_url: string | null;
  public_until: string | null;
  created_at: string;
  run_id: string | null;
  details: Data;
}

export interface PreviewLine {
  number: number;
  cells: string[];
  values: unknown[] | null;
  left_out: string | null;
}

export interface Preview {
  problem: string | null;
  sheets: string[];
  sheet: string | null;
  encodings: Record<string, string>;
  encoding: string | null;
  header_row: number | null;
  hidden_rows: number;
  columns: string[];
  row_count: number;
  notes: string[];
  lines: PreviewLine[];
}

export interface Result {
  inputs?: { id: string; source: string }[];
  uploads?: Artifact[];
  id: string;
  source: string;
  query?: unknown;
  queried_at: string;
  columns: string[];
  rows: unknown[][];
  row_count: number;
  truncated: boolean;
  basis?: "metric" | "verified" | "query";
  metrics?: { name: string; description: string; unit: string }[];
  note?: string;
}

export interface Figure {
  text: string;
  verified: boolean;
  result: string | null;
  reason: string | null;
  match?: "placed" | "named" | "found" | "count" | null;
  cells: [number, number][];
}

export interface Call {
  id: string;
  tool: string;
  /** With full detail. */
  arguments?: Data;
  /** With plain detail: what it is doing, in everyday words. */
  label?: string;
  /** The data of its `tool_result`. */
  outcome?: Data;
}

export interface Clone {
  clone: number;
  source: string;
  goal?: string;
  status: string;
  error?: string | null;
  calls: Call[];
}
