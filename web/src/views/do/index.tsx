import { useState } from "preact/hooks";
import { useApiData } from "../../data";
import { EmptyState, WhenLoaded } from "../../components/states";
import { useRoute, useTitle } from "../../routing";
import "../../styles/do.css";
import { TaskList } from "./list";
import { NewTask } from "./task-form";
import { TaskPage } from "./task";
import type { TaskSummary } from "../../types";

const PAGE_SIZE = 50;

export function Do({ isExample }: { isExample: boolean }) {
  useTitle("Do");
  const id = useRoute().path.split("/")[2];
  if (id && !isExample) return <TaskPage key={id} id={id} />;
  return (
    <div class="page">
      <div class="heading">
        <h1>Do</h1>
        <p class="quiet">Put your memory to work in a folder. It asks before it writes, runs or fetches anything.</p>
      </div>
      {isExample ? (
        <EmptyState title="The example does no tasks">
          A task works on your real files, so it needs your own memory.
        </EmptyState>
      ) : (
        <Tasks />
      )}
    </div>
  );
}

function Tasks() {
  const [limit, setLimit] = useState(PAGE_SIZE);
  return (
    <WhenLoaded loaded={useApiData<TaskSummary[]>(`/tasks?limit=${limit}`)}>
      {(tasks) => (
        <>
          <NewTask workspace={tasks[0]?.workspace} />
          <TaskList title="Earlier tasks" tasks={tasks} />
          {!tasks.length && (
            <EmptyState title="No tasks yet">Each will be listed here, with every call that it made.</EmptyState>
          )}
          {tasks.length === limit && (
            <button class="link" onClick={() => setLimit(limit + PAGE_SIZE)}>
              Show older tasks
            </button>
          )}
        </>
      )}
    </WhenLoaded>
  );
}
