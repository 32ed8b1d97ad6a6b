/** One task: its events while this tab runs it, and then its stored account. */

import { useEffect, useRef, useState } from "preact/hooks";
import { counted, near } from "../../format";
import { useLive, useLoaded } from "../../live";
import { Forgetting } from "../../parts/forgetting";
import { Icon } from "../../parts/icons";
import { Empty, Failure, When } from "../../parts/states";
import { usePlace } from "../../place";
import { TaskList } from "./list";
import { Files, Outcome, Rules } from "./outcome";
import { Request } from "./request";
import { dismiss, useRun, type Run } from "./run";
import { Standing } from "./standing";
import type { Task, TaskLine } from "./types";
import { Work } from "./work";

// Only a task's start and end move the revision, so one that is running is looked at by the clock.
const LOOK_MS = 1500;
// A longer request is set as text, and not as a title.
const LONGEST_TITLE = 140;

function useTask(id: string) {
  const { version } = useLive();
  const [looks, setLooks] = useState(0);
  const latest = useRun();
  const run = latest?.task === id ? latest : undefined;
  const grants = run?.actions.filter((action) => action.decision === "chat").length ?? 0;
  const loaded = useLoaded<Task>(`/tasks/${id}`, `${version} ${looks} ${grants}`);
  const isRunning = loaded.data?.status === "running";
  const isStreamed = Boolean(run && !run.end);
  useEffect(() => {
    if (!isRunning || isStreamed) return;
    const timer = setInterval(() => document.hidden || setLooks((count) => count + 1), LOOK_MS);
    return () => clearInterval(timer);
  }, [isRunning, isStreamed]);
  const [fault, setFault] = useState<Error>();
  const end = run?.end;
  const isErased = loaded.error?.status === 404;
  // One that waits for an answer would not notice, and its Stop button is no longer shown.
  useEffect(() => {
    if (isErased) run?.stop();
  }, [isErased, run]);
  const isStored = isErased || (Boolean(loaded.data) && !isRunning);
  useEffect(() => {
    if (end instanceof Error) setFault(end);
    if (end instanceof Error || (end && isStored)) dismiss();
  }, [end, isStored]);
  return { loaded, run: isStored ? undefined : run, fault };
}

export function OpenTask({ id }: { id: string }) {
  const { loaded, run, fault } = useTask(id);
  const task = loaded.data;
  return (
    <div class="page task">
      <a class="task-back" href="/do">
        <Icon name="back" />
        All tasks
      </a>
      {task && <Head task={task} />}
      <Failure error={fault} />
      {run ? (
        <UnderWay run={run} task={task} />
      ) : loaded.error?.status === 404 ? (
        <Empty title="This task is not here">It may have been erased.</Empty>
      ) : (
        <When loaded={loaded}>{(task) => <Account task={task} />}</When>
      )}
      <p class="unseen" role="status">
        {task && task.status !== "running" && `The task has ended: ${task.status}.`}
      </p>
    </div>
  );
}

function Head({ task }: { task: Task }) {
  const { now } = useLive();
  const heading = useRef<HTMLHeadingElement>(null);
  const { calls, input_tokens, output_tokens } = task.usage;
  const isRunning = task.status === "running";
  useEffect(() => {
    // The result comes at the top, and the control that had the focus has gone. An open question keeps its place.
    if (document.querySelector(".approval")) return;
    heading.current?.closest("main")?.scrollTo(0, 0);
    if (document.activeElement === document.body) heading.current?.focus();
  }, [isRunning]);
  return (
    <div class="task-head">
      <h1 ref={heading} tabIndex={-1} dir="auto" class={task.request.length > LONGEST_TITLE ? "stored" : undefined}>
        {task.request}
      </h1>
      <p class="origin">
        <Standing status={task.status} />
        {near(task.time, now)} · {task.workspace}
        {calls > 0 && ` · ${counted(input_tokens + output_tokens, "token")} in ${counted(calls, "model call")}`}
      </p>
    </div>
  );
}

function doing({ end, approval, stage }: Run) {
  if (end) return end === "stopped" ? "Stopping…" : "Finishing…";
  if (approval) return "Waiting for you";
  return stage === "planning" ? "Planning the parts…" : stage === "merging" ? "Merging the reports…" : "Working…";
}

function UnderWay({ run, task }: { run: Run; task?: Task }) {
  return (
    <>
      <h2 class="unseen">Progress</h2>
      <Work parts={run.parts} actions={run.actions} approval={run.approval} isLive={!run.end} />
      {task && task.rules.length > 0 && <Rules task={task} />}
      <div class="task-foot">
        {!run.approval && <span class="spinner" />}
        <span role="status">{doing(run)}</span>
        <small>{run.tokens > 0 && counted(run.tokens, "token")}</small>
        <button class="danger" aria-disabled={Boolean(run.end)} onClick={run.stop}>
          <Icon name="stop" />
          Stop
        </button>
      </div>
    </>
  );
}

function Account({ task }: { task: Task }) {
  const { route } = usePlace();
  const [isDoomed, setDoomed] = useState(false);
  const others = useLoaded<TaskLine[]>("/tasks?limit=200").data ?? [];
  const isRunning = task.status === "running";
  return (
    <>
      {isRunning && (
        <p class="note">
          This tab is not running it. Either it runs in another tab or a terminal, which can answer and stop it, or it
          was killed.
        </p>
      )}
      <Outcome task={task} />
      <Files task={task} />
      {!isRunning && <Request chat={task.chat} workspace={task.workspace} isOrchestra={task.parts.length > 0} />}
      {task.actions.length + task.parts.length > 0 && (
        <section class="stack" aria-label="Log">
          <h2>Log</h2>
          <Work parts={task.parts} actions={task.actions} sources={task.sources} isLive={false} />
        </section>
      )}
      <Rules task={task} />
      <TaskList
        title="Also in this chat"
        tasks={others.filter((one) => one.chat === task.chat && one.id !== task.id)}
      />
      <div class="actions">
        <a class="button" href={`/chats/${task.chat}`}>
          <Icon name="ask" />
          Open its chat
        </a>
        <button class="danger" onClick={() => setDoomed(true)}>
          <Icon name="erase" />
          Forget…
        </button>
      </div>
      {isDoomed && (
        <Forgetting what={{ ids: [task.id] }} onClose={() => setDoomed(false)} onErased={() => route("/do", true)} />
      )}
    </>
  );
}
