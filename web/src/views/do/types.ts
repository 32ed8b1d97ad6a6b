/** The API's tasks and their events, as far as the app reads them. */

import type { CitedSource } from "../../types";

export type ApprovalResponse = "once" | "chat" | "no";
export type PermissionDecision =
  "allowed" | "once" | "chat" | "declined" | "unasked" | "denied" | "blocked" | "invalid" | "stopped";
export type Ruling = "allow" | "ask" | "deny";

export interface RunTaskBody extends Record<Ruling, string[]> {
  task: string;
  chat?: string;
  workspace?: string;
  orchestra: boolean;
}

export interface ApprovalRequest {
  id: string;
  part: string | null;
  tool: string;
  effect: "read" | "write" | "shell" | "network" | "remember";
  subject: string;
  detail: string;
  grant: string;
}

export interface TaskAction {
  id: string;
  time: string;
  part: string | null;
  tool: string;
  subject: string;
  arguments: string;
  decision: PermissionDecision | null;
  result: string | null;
  failed: boolean;
}

/** A stored one has ended, and does not tell what it came after. */
export interface Subtask {
  id: string;
  role: string;
  goal: string;
  status: "waiting" | "working" | "done" | "failed" | "skipped";
  text: string;
  sent_back: string | null;
  after?: string[];
}

export interface TaskSummary {
  id: string;
  chat: string;
  time: string;
  request: string;
  workspace: string;
  status: "running" | "done" | "incomplete" | "stopped" | "failed";
}

export interface Task extends TaskSummary {
  text: string;
  sources: CitedSource[];
  parts: Subtask[];
  actions: TaskAction[];
  files: { path: string; is_new: boolean; is_undone: boolean }[];
  rules: { ruling: Ruling; tool: string; pattern: string | null }[];
  usage: { calls: number; input_tokens: number; output_tokens: number };
  notes: string[];
}

export type TaskEvent =
  | { type: "started"; task: string }
  | { type: "call"; input_tokens: number; output_tokens: number }
  | { type: "action"; action: TaskAction }
  | { type: "planning"; steps: { id: string; goal: string; skill: string; after: string[] }[] }
  | { type: "delegating"; part: string; sent_back: string | null }
  | { type: "agent_response"; part: Subtask }
  | { type: "merging" }
  // Its name is only in the stream's own `event:` line.
  | ({ type?: undefined } & ApprovalRequest);
