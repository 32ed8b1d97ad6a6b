/** The page of one task: its live events while this tab runs it, and then the stored task. */

import { useEffect, useRef, useState } from "preact/hooks";
import { formatCount, formatRecentTime } from "../../format";
import { useMemoryState, useApiData } from "../../data";
import { ForgetDialog } from "../../components/forget-dialog";
import { Icon } from "../../components/icons";
import { EmptyState, ErrorMessage, WhenLoaded } from "../../components/states";
import { useRoute } from "../../routing";
import { TaskList } from "./list";
import { ChangedFiles, TaskOutcome, ChatRules } from "./outcome";
import { NewTask } from "./task-form";
import { clearEndedRun, useTaskRun, type TaskRun } from "./run";
import { StatusTag } from "./status-tag";
import type { Task, TaskSummary } from "../../types";
import { TaskLog } from "./task-log";

// Only a task's start and end raise the revision, so a running task is polled on a timer.
const POLL_MS = 1500;
// A longer request is styled as text, and not as a title.
const MAX_TITLE_LENGTH = 140;

function useTask(id: string) {
  const { version } = useMemoryState();
  const [polls, setPolls] = useState(0);
  const latest = useTaskRun();
  const run = latest?.task === id ? latest : undefined;
  const grants = run?.actions.filter((action) => action.decision === "chat").length ?? 0;
  const loaded = useApiData<Task>(`/tasks/${id}`, `${version} ${polls} ${grants}`);
  const isRunning = loaded.data?.status === "running";
  const isStreamed = Boolean(run && !run.end);
  useEffect(() => {
    if (!isRunning || isStreamed) return;
    const timer = setInterval(() => document.hidden || setPolls((count) => count + 1), POLL_MS);
    return () => clearInterval(timer);
  }, [isRunning, isStreamed]);
  const [fault, setFault] = useState<Error>();
  const end = run?.end;
  const isErased = loaded.error?.status === 404;
  // Stop an erased task: one that awaits approval would not notice, and its Stop button is no longer shown.
  useEffect(() => {
    if (isErased) run?.stop();
  }, [isErased, run]);
  const isStored = isErased || (Boolean(loaded.data) && !isRunning);
  useEffect(() => {
    if (end instanceof Error) setFault(end);
    if (end instanceof Error || (end && isStored)) clearEndedRun();
  }, [end, isStored]);
  return { loaded, run: isStored ? undefined : run, fault };
}

export function TaskPage({ id }: { id: string }) {
  const { loaded, run, fault } = useTask(id);
  const task = loaded.data;
  return (
    <div class="page task">
      <a class="task-back" href="/do">
        <Icon name="back" />
        All tasks
      </a>
      {task && <TaskHeader task={task} />}
      <ErrorMessage error={fault} />
      {run ? (
        <RunningTask run={run} task={task} />
      ) : loaded.error?.status === 404 ? (
        <EmptyState title="This task is not here">It may have been erased.</EmptyState>
      ) : (
        <WhenLoaded loaded={loaded}>{(task) => <StoredTask task={task} />}</WhenLoaded>
      )}
      <p class="unseen" role="status">
        {task && task.status !== "running" && `The task has ended: ${task.status}.`}
      </p>
    </div>
  );
}

function TaskHeader({ task }: { task: Task }) {
  const { now } = useMemoryState();
  const heading = useRef<HTMLHeadingElement>(null);
  const { calls, input_tokens, output_tokens } = task.usage;
  const isRunning = task.status === "running";
  useEffect(() => {
    // Scroll to the result at the top, as the focused control has gone, unless an approval prompt is open.
    if (document.querySelector(".approval")) return;
    heading.current?.closest("main")?.scrollTo(0, 0);
    if (document.activeElement === document.body) heading.current?.focus();
  }, [isRunning]);
  return (
    <div class="task-head">
      <h1 ref={heading} tabIndex={-1} dir="auto" class={task.request.length > MAX_TITLE_LENGTH ? "stored" : undefined}>
        {task.request}
      </h1>
      <p class="origin">
        <StatusTag status={task.status} />
        {formatRecentTime(task.time, now)} · {task.workspace}
        {calls > 0 && ` · ${formatCount(input_tokens + output_tokens, "token")} in ${formatCount(calls, "model call")}`}
      </p>
    </div>
  );
}

function describeStage({ end, approval, stage }: TaskRun) {
  if (end) return end === "stopped" ? "Stopping…" : "Finishing…";
  if (approval) return "Waiting for you";
  return stage === "planning" ? "Planning the parts…" : stage === "merging" ? "Merging the reports…" : "Working…";
}

function RunningTask({ run, task }: { run: TaskRun; task?: Task }) {
  return (
    <>
      <h2 class="unseen">Progress</h2>
      <TaskLog parts={run.parts} actions={run.actions} approval={run.approval} isLive={!run.end} />
      {task && task.rules.length > 0 && <ChatRules task={task} />}
      <div class="task-foot">
        {!run.approval && <span class="spinner" />}
        <span role="status">{describeStage(run)}</span>
        <small>{run.tokens > 0 && formatCount(run.tokens, "token")}</small>
        <button class="danger" aria-disabled={Boolean(run.end)} onClick={run.stop}>
          <Icon name="stop" />
          Stop
        </button>
      </div>
    </>
  );
}

function StoredTask({ task }: { task: Task }) {
  const { route } = useRoute();
  const [isForgetting, setForgetting] = useState(false);
  const others = useApiData<TaskSummary[]>("/tasks?limit=200").data ?? [];
  const isRunning = task.status === "running";
  return (
    <>
      {isRunning && (
        <p class="note">
          This tab is not running it. Either it runs in another tab or a terminal, which can answer and stop it, or it
          was killed.
        </p>
      )}
      <TaskOutcome task={task} />
      <ChangedFiles task={task} />
      {!isRunning && <NewTask chat={task.chat} workspace={task.workspace} isOrchestra={task.parts.length > 0} />}
      {task.actions.length + task.parts.length > 0 && (
        <section class="stack" aria-label="Log">
          <h2>Log</h2>
          <TaskLog parts={task.parts} actions={task.actions} sources={task.sources} isLive={false} />
        </section>
      )}
      <ChatRules task={task} />
      <TaskList
        title="Also in this chat"
        tasks={others.filter((other) => other.chat === task.chat && other.id !== task.id)}
      />
      <div class="actions">
        <a class="button" href={`/chats/${task.chat}`}>
          <Icon name="ask" />
          Open its chat
        </a>
        <button class="danger" onClick={() => setForgetting(true)}>
          <Icon name="erase" />
          Forget…
        </button>
      </div>
      {isForgetting && (
        <ForgetDialog
          selection={{ ids: [task.id] }}
          onClose={() => setForgetting(false)}
          onErased={() => route("/do", true)}
        />
      )}
    </>
  );
}
