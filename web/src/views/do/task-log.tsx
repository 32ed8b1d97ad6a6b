/** A task's log: its tool calls, in a card for each of Orchestra's parts, and the pending approval prompt. */

import type { ComponentChildren } from "preact";
import { capitalize } from "../../format";
import type { ApprovalRequest, CitedSource, TaskAction } from "../../types";
import { AnswerView } from "../answer";
import { ApprovalPrompt } from "./approval";
import { ToolCallList } from "./tool-calls";
import { describeApproval, type Subtask } from "./progress";
import { StatusTag } from "./status-tag";

const LIST = new Intl.ListFormat("en-GB");

interface Props {
  parts: Subtask[];
  actions: TaskAction[];
  approval?: ApprovalRequest;
  sources?: CitedSource[];
  isLive: boolean;
}

export function TaskLog({ parts, actions, approval, sources = [], isLive }: Props) {
  // A part that was stopped half way has calls in the log, but no stored card.
  const hasNoCard = (item: { part: string | null }) => !parts.some((part) => part.id === item.part);
  const uncarded = actions.filter(hasNoCard);
  const prompt = approval && (
    <ApprovalPrompt key={approval.id} approval={approval} title={describeApproval({ parts }, approval)} />
  );
  /** Names a part by its role, with its id if another part has the same role. */
  function nameOf(id: string) {
    const role = parts.find((part) => part.id === id)?.role ?? "part";
    return parts.filter((part) => part.role === role).length === 1 ? role : `${role} ${id}`;
  }
  return (
    <>
      {parts.map((part) => (
        <SubtaskCard key={part.id} part={part} nameOf={nameOf} sources={sources} isLive={isLive}>
          <ToolCallList actions={actions.filter((action) => action.part === part.id)} isLive={isLive} />
          {approval?.part === part.id && prompt}
        </SubtaskCard>
      ))}
      {uncarded.length > 0 && (
        <div class="card is-log">
          <ToolCallList actions={uncarded} isLive={isLive} hasParts />
        </div>
      )}
      {approval && hasNoCard(approval) && prompt}
    </>
  );
}

interface SubtaskCardProps {
  part: Subtask;
  nameOf: (id: string) => string;
  sources: CitedSource[];
  isLive: boolean;
  children: ComponentChildren;
}

function SubtaskCard({ part, nameOf, sources, isLive, children }: SubtaskCardProps) {
  const { id, role, goal, status, text, sent_back, after = [] } = part;
  const name = capitalize(nameOf(id));
  return (
    <section class={`card stack part is-${status}`} aria-label={name}>
      <div class="heading">
        <div class="part-head">
          <h3>{name}</h3>
          <small>
            {name === capitalize(role) && `part ${id}${after.length ? " · " : ""}`}
            {after.length > 0 &&
              `${status === "waiting" ? "waits for" : "after"} the ${LIST.format(after.map(nameOf))}`}
          </small>
          {status === "working" && isLive && <span class="spinner" />}
          <StatusTag status={status} />
        </div>
        <p class="quiet" dir="auto">
          {goal}
        </p>
      </div>
      {sent_back && (
        <p class="note" dir="auto">
          <strong>Sent back:</strong> {sent_back}
        </p>
      )}
      {children}
      {text &&
        (status === "done" ? (
          <AnswerView text={text} sources={sources.filter((source) => text.includes(`[[${source.id}]]`))} />
        ) : (
          <p class={status === "failed" ? "failure" : "quiet"}>{text}</p>
        ))}
    </section>
  );
}
