/** The form that adds a destination, by its name or from a saved Overpass response. */

import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { useAction } from "../../data";
import { Field, Form, type FormFields } from "../../components/form";
import { ErrorMessage, Spinner } from "../../components/states";
import type { DestinationCandidate, TravelFetchReport } from "../../types";

interface Props {
  isExample: boolean;
  onAdded: (report: TravelFetchReport) => Promise<void>;
  onBack?: () => void;
}

export function AddDestinationForm({ isExample, onAdded, onBack }: Props) {
  const action = useAction();
  const [file, setFile] = useState<File>();
  const [choice, setChoice] = useState<{ place: string; candidates: DestinationCandidate[] }>();
  async function add(body: object) {
    const report = await callApi<TravelFetchReport>("POST", "/destinations", body);
    if (report.error) throw new Error(report.error);
    await onAdded(report);
  }
  const find = ({ place = "" }: FormFields) =>
    action.run(async () => {
      setChoice(undefined);
      if (file) return add({ place, reply: await file.text() });
      const candidates = await callApi<DestinationCandidate[]>("POST", "/destinations/find", { place });
      if (candidates.length > 1) setChoice({ place, candidates });
      else await add({ place });
    });
  return (
    <Form class="stack" onDone={find}>
      <Field
        label="Where to?"
        hint={
          file
            ? "The file is read here, and nothing is fetched."
            : isExample
              ? "The example fetches nothing, but it can read a saved reply."
              : "The name goes to OpenStreetMap's Nominatim, and the area around it to their Overpass service."
        }
      >
        <input
          name="place"
          placeholder="Kyoto"
          autocomplete="off"
          required
          autofocus
          onInput={() => setChoice(undefined)}
        />
      </Field>
      <details open={isExample}>
        <summary>Read a saved reply instead</summary>
        <Field label="A reply of Overpass, as JSON">
          <input
            type="file"
            accept=".json,application/json"
            onChange={(event) => setFile(event.currentTarget.files?.[0])}
          />
        </Field>
      </details>
      {choice && (
        <div class="candidates" role="group" aria-label="Which one?">
          <strong role="status">Which one?</strong>
          {choice.candidates.map((candidate, index) => (
            <button
              key={index}
              type="button"
              disabled={action.isBusy}
              onClick={() => action.run(() => add({ place: choice.place, pick: index + 1 }))}
            >
              <bdi>{candidate.label}</bdi>
            </button>
          ))}
        </div>
      )}
      {action.isBusy && (
        <Spinner label={file ? "Reading its places" : "Fetching its places. A city can take a minute"} />
      )}
      <ErrorMessage error={action.error} />
      <div class="actions">
        {!choice && (
          <button class="primary" disabled={action.isBusy}>
            {file ? "Read it" : "Find it"}
          </button>
        )}
        {onBack && (
          <button type="button" onClick={onBack}>
            Back
          </button>
        )}
      </div>
    </Form>
  );
}
