/** Sends edits to a trip from any part of its page, and shows the result of the last edit. */

import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { useAction } from "../../data";
import { IconButton } from "../../components/icons";
import { ErrorMessage, Notes, Spinner } from "../../components/states";
import type { NamedPlace, Trip } from "../../types";

interface EditSummary {
  text: string;
  /** The request body that reverses the edit. */
  undo?: object;
}

export function useTripEditor(id: string) {
  const action = useAction();
  const [last, setLast] = useState<Partial<EditSummary> & { notes?: string[]; error?: Error }>({});
  /** Sends an edit, and returns whether it succeeded. */
  async function edit(path: string, body: object | undefined, done: EditSummary) {
    // The button may disappear, and the focus must not fall back to the top of the page.
    if (document.activeElement instanceof HTMLButtonElement)
      document.activeElement.closest<HTMLElement>(".trip-plan")?.focus({ preventScroll: true });
    let hasWorked = false;
    setLast({});
    await action.run(async () => {
      try {
        setLast({ ...done, notes: (await callApi<Trip>("POST", `/trips/${id}/${path}`, body)).notes });
        hasWorked = true;
      } catch (error) {
        setLast({ error: error as Error });
      }
    });
    return hasWorked;
  }
  const wish = (list: "see" | "skip", { place }: NamedPlace, text: string) =>
    edit("change", { [list]: [place] }, { text, undo: { clear: [place] } });
  return {
    isBusy: action.isBusy,
    last,
    edit,
    see: (place: NamedPlace) => wish("see", place, `${place.name} is a must-see.`),
    skip: (place: NamedPlace) => wish("skip", place, `${place.name} is skipped.`),
    clear: () => setLast({}),
  };
}

export type TripEditor = ReturnType<typeof useTripEditor>;

export function EditResult({ editor: { isBusy, last, edit, clear } }: { editor: TripEditor }) {
  const isFinished = !isBusy && Boolean(last.text ?? last.error);
  return (
    <div class="trip-outcome" aria-live="polite">
      {isBusy && <Spinner label="Planning" />}
      {isFinished && (
        <div>
          <div class="stack">
            <ErrorMessage error={last.error} />
            {last.text && (
              <p>
                {last.text}{" "}
                {last.undo && (
                  <button class="link" onClick={() => edit("change", last.undo, { text: "Taken back." })}>
                    Undo
                  </button>
                )}
              </p>
            )}
            <Notes notes={last.notes ?? []} />
          </div>
          <IconButton name="close" label="Close this message" onClick={clear} />
        </div>
      )}
    </div>
  );
}
