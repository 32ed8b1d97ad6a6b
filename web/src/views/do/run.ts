/** The task that this tab runs. Closing its stream would stop it, so the stream lives here and not in a view. */

import { callApi, postStream, type ApiError } from "../../api";
import { setActiveTask, useActiveTask } from "../../components/active-task";
import { describeApproval, applyEvent, type TaskEvent, type TaskProgress } from "./progress";
import type { ApprovalResponse, RunTaskBody, TaskStream } from "../../types";

export interface TaskRun extends TaskProgress {
  task: string;
  stop: () => void;
  /** How the stream ended. The run is kept until the stored task is shown in its place. */
  end?: "finished" | "stopped" | Error;
}

let run: TaskRun | undefined;
let isBusy = false;
addEventListener("beforeunload", (event) => isBusy && event.preventDefault());

function set(next?: TaskRun) {
  run = next;
  const question = next?.approval && { id: next.approval.id, words: `${describeApproval(next, next.approval)}.` };
  setActiveTask(next && { task: next.task, isOver: Boolean(next.end), question });
}

export function useTaskRun() {
  useActiveTask();
  return run;
}

/** Starts a task, and resolves with its id as soon as it has one. Rejects if the task never starts. */
export function startTask(body: RunTaskBody, onEnd: () => void) {
  if (isBusy) return Promise.reject(new Error("Another task is under way. Stop it, or wait for its end."));
  isBusy = true;
  return new Promise<string>((resolve, reject) => {
    const abort = new AbortController();
    let task: string | undefined;
    function onEvent(event: TaskEvent) {
      if (!("type" in event) || event.type !== "started") return run && set({ ...run, ...applyEvent(event, run) });
      task = event.task;
      set({ task, actions: [], parts: [], tokens: 0, stop: () => abort.abort() });
      resolve(task);
    }
    function finish(end: TaskRun["end"]) {
      isBusy = false;
      if (!task) return reject(end);
      if (run) set({ ...run, approval: undefined, end });
      onEnd();
    }
    postStream<TaskStream, "task">("/do", { ...body, attended: true }, "task", onEvent, abort.signal).then(
      () => finish("finished"),
      (error: Error) => finish(abort.signal.aborted ? "stopped" : error),
    );
  });
}

export async function answerApproval(id: string, response: ApprovalResponse) {
  await callApi("POST", `/approvals/${id}`, { answer: response }).catch((error: ApiError) => {
    if (error.status !== 404) throw error;
  });
  // The next approval request may have arrived before this response.
  if (run?.approval?.id === id) set({ ...run, approval: undefined });
}

export const clearEndedRun = () => run?.end && set(undefined);
