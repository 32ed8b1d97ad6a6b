/** The form that starts a task, or a follow-up in its chat. */

import { useEffect, useRef } from "preact/hooks";
import { useAction, useMemoryState, useApiData } from "../../data";
import { Field, Form, type FormFields } from "../../components/form";
import { ErrorMessage, WhenLoaded } from "../../components/states";
import { useRoute } from "../../routing";
import type { MemoryStatus } from "../../types";
import { startTask, useTaskRun } from "./run";

const TOOLS =
  "search, facts, read_more, remember, list_files, search_files, read_file, write_file, edit_file, shell, " +
  "web_search, fetch, list_events, free_time and create_event";

interface Props {
  workspace?: string;
  /** The chat to continue, in the same workspace. */
  chat?: string;
  isOrchestra?: boolean;
}

export function NewTask(props: Props) {
  const status = useApiData<MemoryStatus>("/status");
  const run = useTaskRun();
  if (run && !run.end) {
    return (
      <p class="success">
        A task is under way, and this tab does one at a time. <a href={`/do/${run.task}`}>Follow it</a>
      </p>
    );
  }
  return <WhenLoaded loaded={status}>{({ model }) => (model ? <TaskForm {...props} /> : <NoModel />)}</WhenLoaded>;
}

function NoModel() {
  return (
    <p class="note">
      Tasks need a language model, and none is set. <a href="/settings/models">Choose one in the model settings</a>.
    </p>
  );
}

const lines = (text = "") => text.split("\n").flatMap((line) => line.trim() || []);

function TaskForm({ workspace, chat, isOrchestra }: Props) {
  const { route, path } = useRoute();
  const { refresh } = useMemoryState();
  const action = useAction();
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (!chat) field.current?.focus();
  }, [chat]);
  function send(fields: FormFields) {
    const task = fields.task?.trim();
    if (!task || action.isBusy) return;
    const rules = { allow: lines(fields.allow), ask: lines(fields.ask), deny: lines(fields.deny) };
    const where = { chat, workspace: fields.workspace?.trim() ?? workspace };
    void action.run(async () => {
      const id = await startTask({ task, orchestra: Boolean(fields.orchestra), ...where, ...rules }, refresh);
      if (location.pathname === path) route(`/do/${id}`);
    });
  }
  const rules = (name: string, label: string, placeholder: string) => (
    <Field label={label}>
      <textarea name={name} rows={2} placeholder={placeholder} spellcheck={false} autocapitalize="off" />
    </Field>
  );
  return (
    <Form class="card stack request" onDone={send}>
      <Field label={chat ? "A follow-up, in the same chat and workspace" : "What should be done?"}>
        <textarea
          ref={field}
          name="task"
          required
          dir="auto"
          autocomplete="off"
          placeholder={chat ? undefined : "Write up what I read about Rust errors last month in notes.md"}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
      </Field>
      {!chat && (
        <Field
          label="Workspace"
          hint="A folder, by its whole path. The task may read what is in it, and reaches none of your other files."
        >
          <input
            name="workspace"
            required
            defaultValue={workspace}
            placeholder="~/notes"
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
          />
        </Field>
      )}
      <label class="choice">
        <input type="checkbox" role="switch" name="orchestra" defaultChecked={isOrchestra} />
        <span>
          Orchestra <span class="quiet">splits it among a researcher, planner, coder and reviewer</span>
        </span>
      </label>
      <details>
        <summary>{chat ? "More rules" : "Rules"}</summary>
        <div class="stack">
          <div class="fields rules">
            {rules("allow", "Allow", "write_file:*.md")}
            {rules("ask", "Ask", "read_file:private")}
            {rules("deny", "Deny", "shell")}
          </div>
          <small>
            One to a line, as <code>TOOL</code> or <code>TOOL:PATTERN</code>. They stay with the chat, and deny wins.
            With no rule, reading is allowed and all else asks. The tools are {TOOLS}.
          </small>
        </div>
      </details>
      <ErrorMessage error={action.error} />
      <div class="actions">
        <button class="primary" disabled={action.isBusy}>
          {action.isBusy ? "Starting…" : "Start"}
        </button>
      </div>
    </Form>
  );
}
