import type { Api } from "../api.js";
import type { Sketch } from "../charts/types.js";
import type { Data, Profile } from "../types.js";

/** What a board needs of the element that it stands in. */
export interface Place {
  frame: HTMLElement;
  api: Api;
  profile: Profile;
  /** Starts a conversation. Without `send`, the text waits in the box. */
  converse(text: string, context: Data, send: boolean): void;
}

export interface Slice {
  period: string | null;
  start: string | null;
  end: string | null;
  filters: Record<string, unknown[]>;
}

export interface Board extends Slice {
  id: string;
  title: string;
  shared: boolean;
  owner: string;
  mine: boolean;
  dimensions: Record<string, string>;
  tiles: Tile[];
}

export interface Tile {
  id: string;
  title: string;
  size: "small" | "medium" | "large";
  position: number;
  status: "loading" | "ok" | "forbidden" | "failed";
  dates: "fixed" | "calendar" | "none";
  pinned_at: string;
  display: string;
  reason?: string;
  cause?: string;
  as_of?: string;
  columns?: string[];
  rows?: unknown[][];
  truncated?: boolean;
  shown_as?: string;
  chart?: Sketch | null;
  holds_literals?: boolean;
  unfiltered?: string[];
  metric?: Data;
  metrics?: { name: string; description: string; unit: string }[];
  start?: string | null;
  end?: string | null;
  running?: boolean;
  cut_periods?: ("first" | "last")[];
}
