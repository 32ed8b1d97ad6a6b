/** A task's result: its text, its notes, the files that it changed, and its chat's rules. */

import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { capitalize } from "../../format";
import { useAction } from "../../data";
import { Icon } from "../../components/icons";
import { ErrorMessage, Notes } from "../../components/states";
import { AnswerView } from "../answer";
import type { Task } from "../../types";

export function TaskOutcome({ task }: { task: Task }) {
  const { notes, text, sources } = task;
  return (
    <>
      {notes.length > 0 && (
        <section class="note caveats" aria-label="Notes from stilltrue">
          <Icon name="warning" />
          <div class="heading">
            <strong>From stilltrue, not from the model</strong>
            {notes.map((note) => (
              // A note may name a refused command, so it is shown verbatim, backticks included.
              <p key={note}>{note}</p>
            ))}
          </div>
        </section>
      )}
      {text && (
        <section aria-label="Result">
          <AnswerView text={text} sources={sources} />
        </section>
      )}
    </>
  );
}

export function ChangedFiles({ task }: { task: Task }) {
  const action = useAction();
  const [undoNotes, setUndoNotes] = useState<string[]>([]);
  const hasRun = task.actions.some(
    ({ tool, decision }) => tool === "shell" && (decision === "allowed" || decision === "once" || decision === "chat"),
  );
  if (!task.files.length) {
    return hasRun ? <small>What its commands changed is not known, and cannot be undone.</small> : null;
  }
  const undo = (path?: string) =>
    action.isBusy ||
    action.run(async () => {
      setUndoNotes([]);
      const { notes } = await callApi<Task>("POST", `/tasks/${task.id}/undo`, { path });
      setUndoNotes(notes.filter((note) => !task.notes.includes(note)));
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
      <ErrorMessage error={action.error} />
      <div class="stack" role="status" hidden={!undoNotes.length}>
        <Notes notes={undoNotes} />
      </div>
      <small>Undo puts back what the file tools wrote. What commands changed is not undone.</small>
    </section>
  );
}

export function ChatRules({ task }: { task: Task }) {
  const action = useAction();
  if (!task.rules.length) return <small>This chat has no rules: reading is allowed, and all else asks.</small>;
  const isStricter = task.rules.some((rule) => rule.ruling !== "allow");
  return (
    <section class="stack" aria-label="This chat's rules">
      <div class="task-bar">
        <h2>This chat’s rules</h2>
        <button disabled={action.isBusy} onClick={() => action.run(() => callApi("POST", `/tasks/${task.id}/revoke`))}>
          Revoke all
        </button>
      </div>
      <ul class="rows is-framed">
        {task.rules.map(({ ruling, tool, pattern }, index) => (
          <li key={index}>
            <code>{pattern === null ? tool : `${tool}:${pattern}`}</code>
            <span class="quiet">{capitalize(ruling)}</span>
          </li>
        ))}
      </ul>
      {isStricter && <small>Revoking also drops the rules that deny or ask.</small>}
      <ErrorMessage error={action.error} />
    </section>
  );
}
