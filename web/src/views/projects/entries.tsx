/** What holds in a project now: its rules, decisions and other facts, and the facts shared with every project. */

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { Dialog } from "../../components/dialog";
import { Field, Form, selectOptions, type FormFields } from "../../components/form";
import { IconButton } from "../../components/icons";
import { SourceLink } from "../../components/source-link";
import { ErrorMessage } from "../../components/states";
import { useAction, useApiData } from "../../data";
import { formatDay, slotName } from "../../format";
import type { Fact, FactHistory, ProjectDetails, ProjectEntry, Verdict } from "../../types";
import { Contests } from "../facts";

const KINDS = { rule: "Rule", decision: "Decision" };
const PAGE_SIZE = 50;

/** The user's last edit. It holds no text, so that nothing stays on the page after it is forgotten. */
interface Edit {
  verb: "Added" | "Saved" | "Removed";
  observation: string;
  retired: string[];
}
type OnEdit = (verb: Edit["verb"], verdict: Verdict) => void;

export function Entries({ project: { summary, entries, shared } }: { project: ProjectDetails }) {
  const [edit, setEdit] = useState<Edit>();
  const onEdit: OnEdit = (verb, { observation, retired }) =>
    setEdit({ verb, observation, retired: retired.map((old) => old.id) });
  const group = (title: string, kind: ProjectEntry["kind"], whenEmpty?: string) => (
    <EntryGroup title={title} entries={entries.filter((entry) => entry.kind === kind)} onEdit={onEdit}>
      {whenEmpty}
    </EntryGroup>
  );
  return (
    <>
      <AddForm scope={summary.scope} onEdit={onEdit} />
      <Contests facts={entries.map((entry) => entry.fact)} />
      {group("Rules", "rule", "None yet. Add one here, or tell your assistant: “Never edit generated/.”")}
      {group("Decisions", "decision", "None yet. Add one here, or tell your assistant: “Let's use Postgres.”")}
      {group("Other facts", null)}
      <SharedFacts facts={shared} />
      <div class="project-undo" role="status">
        {edit && <LastEdit key={edit.observation} edit={edit} onClose={() => setEdit(undefined)} />}
      </div>
    </>
  );
}

function AddForm({ scope, onEdit }: { scope: string; onEdit: OnEdit }) {
  const action = useAction();
  const add = ({ text, kind }: FormFields, form: HTMLFormElement) =>
    action.run(async () => {
      onEdit("Added", await callApi<Verdict>("POST", "/project/entries", { scope, text, kind }));
      (form.elements.namedItem("text") as HTMLInputElement).value = "";
    });
  return (
    <>
      <Form class="inline project-add" onDone={add}>
        <input
          name="text"
          aria-label="A new rule or decision"
          placeholder="Add a rule or a decision"
          autocomplete="off"
          required
        />
        <select name="kind" aria-label="Kind">
          {selectOptions(KINDS)}
        </select>
        <button class="primary" disabled={action.isBusy}>
          Add
        </button>
      </Form>
      <ErrorMessage error={action.error} />
    </>
  );
}

function LastEdit({ edit: { verb, observation, retired }, onClose }: { edit: Edit; onClose: () => void }) {
  const action = useAction();
  const history = useApiData<FactHistory>(`/facts/${observation}`).data;
  if (!history?.fact) return null;
  const replaced = history.history.filter((fact) => retired.includes(fact.id) && fact.id !== history.fact?.id);
  function undo(event: Event) {
    (event.currentTarget as HTMLElement).closest("main")?.focus({ preventScroll: true });
    void action.run(() => callApi("POST", `/facts/${observation}/undo`).then(onClose));
  }
  return (
    <div>
      <div class="heading">
        <span class="one-line">
          {verb} “{history.fact.text}”
        </span>
        {replaced.map((old) => (
          <span key={old.id} class="one-line">
            It replaces <del>{old.text}</del>
          </span>
        ))}
        <ErrorMessage error={action.error} />
      </div>
      <button class="link" disabled={action.isBusy} onClick={undo}>
        Undo
      </button>
      <IconButton name="close" label="Dismiss" onClick={onClose} />
    </div>
  );
}

interface GroupProps {
  title: string;
  entries: ProjectEntry[];
  onEdit: OnEdit;
  /** Shown if there are no entries. Without it, an empty group is left out. */
  children: ComponentChildren;
}

function EntryGroup({ title, entries, onEdit, children }: GroupProps) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  if (!entries.length && !children) return null;
  return (
    <section class="subject" aria-label={title}>
      <h2>{title}</h2>
      {!entries.length && <p class="quiet">{children}</p>}
      <ul class="rows is-framed">
        {entries.slice(0, limit).map((entry) => (
          <Entry key={entry.fact.id} entry={entry} onEdit={onEdit} />
        ))}
        {entries.length > limit && (
          <li>
            <button class="link" onClick={() => setLimit(entries.length)}>
              Show {entries.length - limit} more
            </button>
          </li>
        )}
      </ul>
    </section>
  );
}

function Entry({ entry, onEdit }: { entry: ProjectEntry; onEdit: OnEdit }) {
  const { fact, heard_by } = entry;
  const action = useAction();
  const [isEditing, setEditing] = useState(false);
  // The second click of a double click may land on another row, which has taken this one's place.
  const once = (work: (button: HTMLElement) => Promise<unknown>) => (event: MouseEvent) =>
    event.detail > 1 || action.run(() => work(event.currentTarget as HTMLElement));
  const pin = once(() => callApi("POST", `/facts/${fact.id}/pin`, { on: !fact.pinned }));
  const remove = once(async (button) => {
    // The row disappears, and the focus must not fall back to the top of the page.
    button.closest("main")?.focus({ preventScroll: true });
    onEdit("Removed", await callApi<Verdict>("POST", `/facts/${fact.id}/retract`));
  });
  return (
    <li class="is-stacked project-entry">
      <div class="value is-sentence">
        <SourceLink id={fact.id}>{fact.text}</SourceLink>
        {!entry.kind && fact.value && !fact.text.includes(fact.value) && (
          <span class="origin">
            {slotName(fact)}: {fact.value}
          </span>
        )}
      </div>
      <div class="standing">
        {fact.pinned && <span class="tag is-marked">Pinned</span>}
        {fact.status === "contested" && <span class="tag is-warning">In doubt</span>}
        {fact.status === "stale" && <span class="tag is-warning">Stale</span>}
        <span>
          {formatDay(fact.valid_from)} ·{" "}
          {heard_by ? <SourceLink id={fact.chunk}>heard by {heard_by}</SourceLink> : "by you"}
        </span>
        <div class="actions" role="group" aria-label={fact.text}>
          <button class="link" onClick={pin}>
            {fact.pinned ? "Unpin" : "Pin"}
          </button>
          <button class="link" onClick={() => setEditing(true)}>
            {entry.kind ? "Edit…" : "Make it a rule…"}
          </button>
          <button class="link" disabled={action.isBusy} onClick={remove}>
            Remove
          </button>
        </div>
      </div>
      <ErrorMessage error={action.error} />
      {isEditing && <EditDialog entry={entry} onEdit={onEdit} onClose={() => setEditing(false)} />}
    </li>
  );
}

function EditDialog({ entry, onEdit, onClose }: { entry: ProjectEntry; onEdit: OnEdit; onClose: () => void }) {
  const action = useAction();
  const save = ({ text, kind }: FormFields) =>
    action.run(async () => {
      if (text !== entry.fact.text || kind !== entry.kind) {
        const verdict = await callApi<Verdict>("PATCH", `/project/entries/${entry.fact.id}`, { text, kind });
        onEdit("Saved", { ...verdict, retired: verdict.retired.filter((old) => old.id !== entry.fact.id) });
      }
      onClose();
    });
  return (
    <Dialog title={entry.kind ? `Edit this ${entry.kind}` : "Make it a rule or a decision"} onClose={onClose}>
      <Form class="stack" onDone={save}>
        <Field label="Wording" hint="The old wording stays in the history.">
          <textarea class="project-wording" name="text" rows={3} defaultValue={entry.fact.text} required autofocus />
        </Field>
        <Field label="Kind">
          <select name="kind">{selectOptions(KINDS, entry.kind ?? undefined)}</select>
        </Field>
        <ErrorMessage error={action.error} />
        <div class="actions">
          <button class="primary" disabled={action.isBusy}>
            Save
          </button>
        </div>
      </Form>
    </Dialog>
  );
}

function SharedFacts({ facts }: { facts: Fact[] }) {
  const action = useAction();
  const stopSharing = (fact: Fact) => (event: MouseEvent) => {
    if (event.detail > 1) return;
    (event.currentTarget as HTMLElement).closest("main")?.focus({ preventScroll: true });
    void action.run(() => callApi("POST", `/facts/${fact.id}/share`, { on: false }));
  };
  return (
    <section class="subject" aria-label="Shared with every project">
      <h2>Shared with every project</h2>
      {!facts.length && (
        <p class="quiet">
          Nothing. To share a preference, open it under <a href="/facts">Facts</a>.
        </p>
      )}
      <ul class="rows is-framed">
        {facts.map((fact) => (
          <li key={fact.id} class="project-entry">
            <div class="value is-sentence">
              <SourceLink id={fact.id}>{fact.text}</SourceLink>
            </div>
            <button class="link" onClick={stopSharing(fact)}>
              Stop sharing
            </button>
          </li>
        ))}
      </ul>
      <ErrorMessage error={action.error} />
    </section>
  );
}
