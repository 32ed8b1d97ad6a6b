import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { useAction, useApiData } from "../../data";
import { ForgetDialog } from "../../components/forget-dialog";
import { Field, Form, type FormFields } from "../../components/form";
import { Section } from "../../components/section";
import { ErrorMessage, Notes } from "../../components/states";
import type { ActivityHistogram, ErasureReport } from "../../types";

export function Forget() {
  const apps = Object.keys(useApiData<ActivityHistogram>("/activity").data?.apps ?? {});
  const [submitted, setSubmitted] = useState<{ selection: FormFields; form: HTMLFormElement }>();
  const [erased, setErased] = useState<ErasureReport>();
  const isEmpty = submitted && Object.keys(submitted.selection).every((name) => name === "partial");
  return (
    <Section
      title="Forget"
      about="Erase all that fits every condition you give, with the facts and answers that came from it. You see it first."
    >
      <Form
        class="stack"
        onDone={(selection, form) => {
          setErased(undefined);
          setSubmitted({ selection, form });
        }}
      >
        <div class="fields">
          <Field label="From">
            <input type="date" name="since" />
          </Field>
          <Field label="To, and including">
            <input type="date" name="until" />
          </Field>
          <Field label="App">
            <select name="app">
              <option value="">Any</option>
              {apps.map((app) => (
                <option key={app}>{app}</option>
              ))}
            </select>
          </Field>
          <Field label="Containing">
            <input name="matching" autocomplete="off" />
          </Field>
        </div>
        <label class="choice">
          <input type="checkbox" name="partial" value="true" />
          Partial match: inside longer words too
        </label>
        <div class="actions">
          <button class="primary">Show what would go</button>
        </div>
      </Form>
      {isEmpty && <ErrorMessage error={new Error("Give a period, an app or some words.")} />}
      {erased && (
        <>
          <p class="success" role="status">
            Erased {erased.summary}.
          </p>
          <Notes notes={erased.notes} />
        </>
      )}
      {submitted && !isEmpty && (
        <ForgetDialog
          selection={submitted.selection}
          onClose={() => setSubmitted(undefined)}
          onErased={(erasure) => {
            submitted.form.reset();
            setErased(erasure);
          }}
        />
      )}
      <UnblockForm />
    </Section>
  );
}

function UnblockForm() {
  const [isDone, setDone] = useState(false);
  const action = useAction();
  const lift = ({ text }: FormFields, form: HTMLFormElement) =>
    action.run(async () => {
      setDone(false);
      await callApi("POST", "/forget/lift", { text });
      form.reset();
      setDone(true);
    });
  return (
    <details>
      <summary>Let a forgotten text into imports again</summary>
      <Form class="stack" onDone={lift}>
        <p class="quiet">Only a hash of it was kept, so type it as you did. What was erased stays erased.</p>
        <div class="inline">
          <input name="text" aria-label="The forgotten text" autocomplete="off" required />
          <button disabled={action.isBusy}>Let it in</button>
        </div>
        <ErrorMessage error={action.error} />
        {isDone && (
          <p class="success" role="status">
            Later imports may have it.
          </p>
        )}
      </Form>
    </details>
  );
}
