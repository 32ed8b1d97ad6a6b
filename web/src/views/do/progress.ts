/** Folds a task's events into the state that the page shows. */

import type { StreamEvent } from "../../api";
import type { ApprovalRequest, SubtaskResult, TaskAction, TaskStream } from "../../types";

export type TaskEvent = StreamEvent<TaskStream, "task">;

/** A part of an Orchestra task. Only a part of a running task can be waiting or working, or has `after`. */
export interface Subtask extends Omit<SubtaskResult, "status"> {
  status: SubtaskResult["status"] | "waiting" | "working";
  /** The ids of the parts that must finish first. */
  after?: string[];
}

export interface TaskProgress {
  actions: TaskAction[];
  parts: Subtask[];
  tokens: number;
  /** What Orchestra's conductor is doing. */
  stage?: "planning" | "merging";
  approval?: ApprovalRequest;
}

const VERBS = {
  read: "read this",
  write: "write this file",
  shell: "run this command",
  network: "send this over the network",
  remember: "remember this",
};

export function describeApproval({ parts }: Pick<TaskProgress, "parts">, { part, effect }: ApprovalRequest) {
  return `The ${parts.find((other) => other.id === part)?.role ?? "agent"} wants to ${VERBS[effect]}`;
}

export function applyEvent(event: TaskEvent, { actions, parts, tokens }: TaskProgress): Partial<TaskProgress> {
  const withPart = (id: string, change: Partial<Subtask>) => ({
    parts: parts.map((part) => (part.id === id ? { ...part, ...change } : part)),
  });
  // An approval request is the only event with no `type`.
  if (!("type" in event)) return { approval: event };
  switch (event.type) {
    case "call":
      return { tokens: tokens + event.input_tokens + event.output_tokens };
    case "action": {
      const index = actions.findIndex((other) => other.id === event.action.id);
      // With no valid plan, one agent does the whole task, and only its first call shows that planning is over.
      return { stage: undefined, actions: index < 0 ? [...actions, event.action] : actions.with(index, event.action) };
    }
    case "planning":
      return {
        stage: event.steps.length ? undefined : "planning",
        parts: event.steps.map((step) => ({ ...step, role: step.skill, status: "waiting", text: "", sent_back: null })),
      };
    case "delegating":
      return withPart(event.part, { status: "working", text: "", sent_back: event.sent_back });
    case "agent_response":
      return withPart(event.part.id, event.part);
    case "merging":
      return { stage: "merging" };
    default:
      return {};
  }
}
