/** A task's tool calls, each with its permission decision and, folded away, its arguments and result. */

import { formatTimeWithSeconds } from "../../format";
import type { PermissionDecision, TaskAction } from "../../types";

const DECISION_LABELS: Record<PermissionDecision, [words: string, tone: string]> = {
  allowed: ["Allowed", ""],
  once: ["Allowed once", "is-good"],
  chat: ["Allowed for the chat", "is-good"],
  declined: ["You said no", "is-bad"],
  unasked: ["Nobody to ask", "is-bad"],
  denied: ["Denied by a rule", "is-bad"],
  blocked: ["Blocked by the sandbox", "is-bad"],
  invalid: ["Could not be run", "is-bad"],
  stopped: ["Stopped", "is-bad"],
};

export function ToolCallList({
  actions,
  isLive,
  hasParts,
}: {
  actions: TaskAction[];
  isLive: boolean;
  hasParts?: boolean;
}) {
  return actions.length ? (
    <ol class="calls" aria-label="Calls">
      {actions.map((action) => (
        <li key={action.id}>
          <ToolCall action={action} isLive={isLive} hasPart={hasParts} />
        </li>
      ))}
    </ol>
  ) : null;
}

function ToolCall({ action, isLive, hasPart }: { action: TaskAction; isLive: boolean; hasPart?: boolean }) {
  const { tool, subject, decision, result, failed } = action;
  const isOpen = isLive && result === null;
  const [words, tone] = decision
    ? DECISION_LABELS[decision]
    : isOpen
      ? ["Waiting for you", "is-warning"]
      : ["Not decided", ""];
  return (
    <details>
      <summary>
        <code>{tool}</code>
        <span class="one-line">
          {hasPart && action.part && `Part ${action.part}: `}
          {subject || action.arguments}
        </span>
        {isOpen && decision && <span class="spinner" role="img" aria-label="Under way" />}
        {failed && decision && tone !== "is-bad" && <span class="tag is-bad">Failed</span>}
        <span class={`tag ${tone}`}>{words}</span>
      </summary>
      <div class="heading">
        <small>Called at {formatTimeWithSeconds(action.time)}, with</small>
        <pre>{action.arguments || "No arguments"}</pre>
        <small>{result === null ? (isLive ? "It has not ended yet." : "It did not end.") : "The model was told"}</small>
        {result !== null && <pre>{result}</pre>}
      </div>
    </details>
  );
}
