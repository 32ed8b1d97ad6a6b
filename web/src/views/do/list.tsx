import { formatRecentTime } from "../../format";
import { useMemoryState } from "../../data";
import { StatusTag } from "./status-tag";
import type { TaskSummary } from "../../types";

export function TaskList({ title, tasks }: { title: string; tasks: TaskSummary[] }) {
  const { now } = useMemoryState();
  return tasks.length ? (
    <section class="stack" aria-label={title}>
      <h2>{title}</h2>
      <ul class="rows is-framed tasks">
        {tasks.map((task) => (
          <li key={task.id}>
            <div class="heading">
              <a class="one-line" href={`/do/${task.id}`} dir="auto">
                {task.request}
              </a>
              <small class="one-line">
                {formatRecentTime(task.time, now)} · {task.workspace}
              </small>
            </div>
            <StatusTag status={task.status} />
          </li>
        ))}
      </ul>
    </section>
  ) : null;
}
