/** A summary of this tab's running task, for the navigation. The full state is loaded with the Do view. */

import { useEffect, useState } from "preact/hooks";
import { Icon } from "./icons";

interface ActiveTask {
  task: string;
  isOver: boolean;
  /** The pending approval request, with a short description. */
  question?: { id: string; words: string };
}

let activeTask: ActiveTask | undefined;
const listeners = new Set<() => void>();

export function setActiveTask(next?: ActiveTask) {
  activeTask = next;
  for (const listener of listeners) listener();
}

export function useActiveTask() {
  const [, setSeen] = useState(activeTask);
  useEffect(() => {
    const listener = () => setSeen(activeTask);
    listeners.add(listener);
    listener();
    return () => void listeners.delete(listener);
  }, []);
  return activeTask;
}

export function TaskBadge({ isOver, question }: ActiveTask) {
  return (
    <span class={question ? "count" : "count is-calm"}>
      {question ? <span aria-hidden="true">?</span> : isOver ? <Icon name="ended" /> : <span class="spinner" />}
      <span class="unseen">, a task {question ? "is waiting for you" : isOver ? "has ended" : "is under way"}</span>
    </span>
  );
}

/** Announces an approval request. The live region is always rendered, or screen readers would miss its first text. */
export function ApprovalAnnouncement({ question }: Pick<ActiveTask, "question">) {
  return (
    <p class="unseen" aria-live="assertive">
      {question && <span key={question.id}>{question.words} Answer under Do.</span>}
    </p>
  );
}
