/** What every view knows of this tab's task. The rest of it comes with the Do view. */

import { useEffect, useState } from "preact/hooks";
import { Icon } from "./icons";

interface ActiveTask {
  task: string;
  isOver: boolean;
  /** The approval that is open, and what it asks in a few words. */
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

/** It is there before it has anything to say, or a screen reader would not say it. */
export function ApprovalAnnouncement({ question }: Pick<ActiveTask, "question">) {
  return (
    <p class="unseen" aria-live="assertive">
      {question && <span key={question.id}>{question.words} Answer under Do.</span>}
    </p>
  );
}
