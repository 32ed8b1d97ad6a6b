/** The dialog that plans a new trip, or a new leg of a trip. */

import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { addDays } from "../../format";
import { useAction, useMemoryState, useApiData } from "../../data";
import { Dialog } from "../../components/dialog";
import { Field, Form, type FormFields } from "../../components/form";
import { ErrorMessage, Notes, Spinner, WhenLoaded } from "../../components/states";
import { AddDestinationForm } from "./destination";
import { summarizeFetch } from "./fetch-reports";
import type { Destination, TravelFetchReport, Trip } from "../../types";

interface Props {
  /** The trip to add a leg to. */
  trip?: Trip;
  place?: string;
  isExample: boolean;
  onClose: () => void;
  onPlanned: (trip: Trip) => void;
}

export function PlanTripDialog({ trip, place, isExample, onClose, onPlanned }: Props) {
  const loaded = useApiData<Destination[]>("/destinations");
  const [isAdding, setAdding] = useState(false);
  const [added, setAdded] = useState<{ fetched: TravelFetchReport; known: Destination[] }>();
  async function onAdded(fetched: TravelFetchReport) {
    setAdded({ fetched, known: await callApi<Destination[]>("GET", "/destinations") });
    setAdding(false);
  }
  return (
    <Dialog title={trip ? "Add a leg" : "New trip"} onClose={onClose}>
      <WhenLoaded loaded={loaded}>
        {(all) => {
          const known = added?.known ?? all;
          if (isAdding || !known.length) {
            const back = known.length ? () => setAdding(false) : undefined;
            return <AddDestinationForm isExample={isExample} onAdded={onAdded} onBack={back} />;
          }
          const unvisited = known.find(({ name }) => !trip?.legs.some((leg) => leg.destination === name));
          return (
            <>
              {added && (
                <p class="success" role="status">
                  {added.fetched.about}, from {added.fetched.source}: {summarizeFetch(added.fetched)}.
                </p>
              )}
              <Notes notes={added?.fetched.notes ?? []} />
              <PlanForm
                key={added?.fetched.about}
                trip={trip}
                known={known}
                place={added?.fetched.about ?? place ?? unvisited?.name}
                onAdd={() => setAdding(true)}
                onPlanned={onPlanned}
              />
            </>
          );
        }}
      </WhenLoaded>
    </Dialog>
  );
}

interface PlanFormProps extends Pick<Props, "trip" | "place" | "onPlanned"> {
  known: Destination[];
  onAdd: () => void;
}

// Names are split at semicolons, since a name may contain a comma.
const splitNames = (names = "") => names.split(";").flatMap((name) => name.trim() || []);

function PlanForm({ trip, known, place, onAdd, onPlanned }: PlanFormProps) {
  const action = useAction();
  const { now } = useMemoryState();
  const [chosen, setChosen] = useState((known.find((destination) => destination.name === place) ?? known[0])?.name);
  const plan = ({ days, see, skip, replace, ...rest }: FormFields) =>
    action.run(async () => {
      setChanged(false);
      const wishes = {
        place: chosen,
        name: trip?.id,
        days: Number(days),
        see: splitNames(see),
        skip: splitNames(skip),
      };
      onPlanned(await callApi<Trip>("POST", "/trips", { ...wishes, ...rest, replace: Boolean(replace) }));
    });
  // The offer to replace days applies to the values that were refused, so hide it when a value changes.
  const [isChanged, setChanged] = useState(false);
  const refusal = isChanged ? undefined : action.error;
  const isReplacing = trip?.legs.at(-1)?.destination === chosen;
  return (
    <Form class="stack" onDone={plan} onInput={() => setChanged(true)}>
      <div class="inline is-level">
        <Field label="Destination">
          <select value={chosen} onChange={(event) => setChosen(event.currentTarget.value)}>
            {known.map(({ name, label }) => (
              <option key={label} value={name}>
                {label}
              </option>
            ))}
          </select>
        </Field>
        <button type="button" onClick={onAdd}>
          Somewhere else…
        </button>
      </div>
      {isReplacing && <p class="note">This takes the place of the leg that the trip has there.</p>}
      <div class="inline is-level">
        <Field label="First day">
          <input type="date" name="start" defaultValue={addDays(trip?.end ?? now, 1)} required />
        </Field>
        <Field label="Days">
          <input type="number" name="days" defaultValue="3" min="1" max="60" required />
        </Field>
      </div>
      {!trip && (
        <Field label="Name of the trip">
          <input name="name" placeholder="Optional" autocomplete="off" />
        </Field>
      )}
      <details>
        <summary>A base, must-sees and places to skip</summary>
        <div class="stack">
          <Field label="Base" hint="A hotel, station or other place that each day starts from">
            <input name="base" autocomplete="off" />
          </Field>
          <Field label="Must see" hint="Names, with a semicolon between them">
            <input name="see" autocomplete="off" />
          </Field>
          <Field label="Skip">
            <input name="skip" autocomplete="off" />
          </Field>
        </div>
      </details>
      {action.isBusy && <Spinner label="Planning" />}
      <ErrorMessage error={refusal} />
      <div class="actions">
        <button class="primary" disabled={action.isBusy}>
          Plan the days
        </button>
        {refusal?.status === 409 && (
          <button name="replace" value="yes">
            Replace those days
          </button>
        )}
      </div>
    </Form>
  );
}
