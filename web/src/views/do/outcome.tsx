/** What came of a task: its words, what was left undone, the files that it changed, and its chat's rules. */

import { useState } from "preact/hooks";
import { call } from "../../api";
import { capital } from "../../format";
import { useAction } from "../../live";
import { Icon } from "../../parts/icons";
import { Failure, Notes, Prose } from "../../parts/states";
import { Reply } from "../reply";
import type { Task } from "./types";

export function Outcome({ task }: { task: Task }) {
  const { notes, text, sources } = task;
  return (
    <>
      {notes.length > 0 && (
        <section class="note caveats" aria-label="Notes from stilltrue">
          <Icon name="warning" />
          <div class="heading">
            <strong>From stilltrue, not from the model</strong>
            {notes.map((note) => (
              // A refused command keeps its backticks.
              <p key={note}>{note.startsWith("Not done:") ? note : <Prose text={note} />}</p>
            ))}
          </div>
        </section>
      )}
      {text && (
        <section aria-label="Result">
          <Reply text={text} sources={sources} />
        </section>
      )}
    </>
  );
}

export function Files({ task }: { task: Task }) {
  const action = useAction();
  const [left, setLeft] = useState<string[]>([]);
  const hasRun = task.actions.some(
    ({ tool, decision }) => tool === "shell" && (decision === "allowed" || decision === "once" || decision === "chat"),
  );
  if (!task.files.length) {
    return hasRun ? <small>What its commands changed is not known, and cannot be undone.</small> : null;
  }
  const undo = (path?: string) =>
    action.isBusy ||
    action.run(async () => {
      setLeft([]);
      const { notes } = await call<Task>("POST", `/tasks/${task.id}/undo`, { path });
      setLeft(notes.filter((note) => !task.notes.includes(note)));
    });
  return (
    <section class="stack" aria-label="Files">
      <div class="task-bar">
        <h2>Files</h2>
        {task.files.filter((file) => !file.is_undone).length > 1 && <button onClick={() => undo()}>Undo all</button>}
      </div>
      <ul class="rows is-framed" aria-live="polite">
        {task.files.map(({ path, is_new, is_undone }) => (
          <li key={path}>
            <span>
              <code>{path}</code>{" "}
              <small>{is_undone ? (is_new ? "Removed again" : "Put back") : is_new ? "Created" : "Changed"}</small>
            </span>
            <button aria-label={`Undo ${path}`} aria-disabled={is_undone} onClick={() => is_undone || undo(path)}>
              Undo
            </button>
          </li>
        ))}
      </ul>
      <Failure error={action.error} />
      <div class="stack" role="status" hidden={!left.length}>
        <Notes notes={left} />
      </div>
      <small>Undo puts back what the file tools wrote. What commands changed is not undone.</small>
    </section>
  );
}

export function Rules({ task }: { task: Task }) {
  const action = useAction();
  if (!task.rules.length) return <small>This chat has no rules: reading is allowed, and all else asks.</small>;
  const isStricter = task.rules.some((rule) => rule.ruling !== "allow");
  return (
    <section class="stack" aria-label="This chat's rules">
      <div class="task-bar">
        <h2>This chat’s rules</h2>
        <button disabled={action.isBusy} onClick={() => action.run(() => call("POST", `/tasks/${task.id}/revoke`))}>
          Revoke all
        </button>
      </div>
      <ul class="rows is-framed">
        {task.rules.map(({ ruling, tool, pattern }, place) => (
          <li key={place}>
            <code>{pattern === null ? tool : `${tool}:${pattern}`}</code>
            <span class="quiet">{capital(ruling)}</span>
          </li>
        ))}
      </ul>
      {isStricter && <small>Revoking also drops the rules that deny or ask.</small>}
      <Failure error={action.error} />
    </section>
  );
}
