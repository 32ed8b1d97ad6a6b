/** What the days are planned from: the legs, each with its base, must-sees and places to skip. */

import { useState } from "preact/hooks";
import { counted, daysOn } from "../../format";
import { useLoaded } from "../../live";
import { Field, Form } from "../../parts/form";
import { Icon, IconButton } from "../../parts/icons";
import { Section } from "../../parts/section";
import type { Status } from "../../types";
import { Kind } from "./days";
import type { Editing } from "./editing";
import { dates } from "./itinerary";
import { Sign } from "./map/signs";
import { Planning } from "./planning";
import type { Leg, Named, Pins, Spot, Trip } from "./types";

const MOST_LISTED = 8;
const WISHES: Record<string, string | undefined> = { see: "is a must-see", skip: "is skipped", base: "is the base" };

interface Props {
  trip: Trip;
  pins?: Pins;
  editing: Editing;
  isExample: boolean;
  onOpen: (place: Named) => void;
}

export function Wishes({ trip, pins, editing, isExample, onOpen }: Props) {
  const [isAdding, setAdding] = useState(false);
  const close = () => setAdding(false);
  return (
    <>
      <Refining editing={editing} />
      {trip.legs.map((leg) => (
        <OneLeg key={`${leg.start} ${leg.destination}`} leg={leg} isOnly={trip.legs.length === 1} editing={editing} />
      ))}
      <div class="actions">
        <button onClick={() => setAdding(true)}>
          <Icon name="add" />
          Add a leg
        </button>
      </div>
      <Places pins={pins} editing={editing} onOpen={onOpen} />
      {isAdding && <Planning trip={trip} isExample={isExample} onClose={close} onPlanned={close} />}
    </>
  );
}

function Refining({ editing }: { editing: Editing }) {
  const model = useLoaded<Status>("/status").data?.model;
  if (model === undefined) return null;
  if (model === null) {
    return (
      <p class="origin">
        With <a href="/settings/models">a model</a>, you can also change the plan in words, such as “more gardens”.
      </p>
    );
  }
  return (
    <Form
      class="inline is-level"
      onDone={async ({ words }, form) => (await editing.edit("refine", { words }, { text: "Done." })) && form.reset()}
    >
      <Field label="Change it in words">
        <input name="words" placeholder="More gardens, fewer museums" autocomplete="off" required />
      </Field>
      <button disabled={editing.isBusy}>Refine</button>
    </Form>
  );
}

function OneLeg({ leg, isOnly, editing }: { leg: Leg; isOnly: boolean; editing: Editing }) {
  const [isDropping, setDropping] = useState(false);
  const clear = ({ place, name }: Spot) =>
    editing.edit("change", { clear: [place ?? name] }, { text: `${name} is off the list.` });
  const listed = (spots: Spot[]) =>
    spots.length ? (
      <ul class="spots">
        {spots.map((spot) => (
          <li key={spot.place ?? spot.name}>
            <bdi>{spot.name}</bdi>
            <IconButton name="close" label={`Take ${spot.name} off the list`} onClick={() => clear(spot)} />
          </li>
        ))}
      </ul>
    ) : (
      <span class="quiet">None</span>
    );
  const drop = () => editing.edit("change", { without: leg.destination }, { text: `${leg.destination} is dropped.` });
  return (
    <Section
      title={leg.destination}
      about={`${dates(leg.start, daysOn(leg.start, leg.days - 1))} · ${counted(leg.days, "day")}`}
    >
      <dl class="leg">
        <dt>Base</dt>
        <dd>{leg.base && !leg.base.place ? leg.base.name : listed(leg.base ? [leg.base] : [])}</dd>
        <dt>Must see</dt>
        <dd>{listed(leg.see)}</dd>
        <dt>Skip</dt>
        <dd>{listed(leg.skip)}</dd>
      </dl>
      {!isOnly && (
        <div class="actions">
          <button class="danger" disabled={editing.isBusy} onClick={isDropping ? drop : () => setDropping(true)}>
            {isDropping ? `Drop ${leg.destination} and its days` : "Drop this leg…"}
          </button>
          {isDropping && <button onClick={() => setDropping(false)}>Keep it</button>}
        </div>
      )}
    </Section>
  );
}

/** The map's places as a list, which a keyboard can reach. One that has no pin can still be named. */
function Places({ pins, editing, onOpen }: Pick<Props, "pins" | "editing" | "onOpen">) {
  const [words, setWords] = useState("");
  const name = words.trim();
  const plain = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const found = (pins?.pins ?? []).filter((pin) =>
    plain(`${pin.name} ${pin.local_name ?? ""} ${pin.category}`).includes(plain(name)),
  );
  async function wish(list = "see") {
    const change = { [list]: list === "base" ? name : [name] };
    if (await editing.edit("change", change, { text: `${name} ${WISHES[list]}.` })) setWords("");
  }
  return (
    <Section title="Places">
      <Form class="stack" onDone={({ list }) => wish(list)}>
        <input
          type="search"
          aria-label="A place's name or kind"
          placeholder="A name, or a kind such as temple"
          value={words}
          required
          onInput={(event) => setWords(event.currentTarget.value)}
        />
        <div class="actions" hidden={!name}>
          {Object.entries({ see: "Must see", skip: "Skip", base: "Stay there" }).map(([list, label]) => (
            <button key={list} name="list" value={list} disabled={editing.isBusy}>
              {label}
            </button>
          ))}
        </div>
      </Form>
      <ul class="places">
        {found.slice(0, MOST_LISTED).map((pin) => (
          <li key={pin.place}>
            <Sign tier={pin.tier} isRetired={pin.retired} />
            <div>
              <button class="link" dir="auto" onClick={() => onOpen(pin)}>
                {pin.retired ? <del>{pin.name}</del> : pin.name}
              </button>
              <Kind place={pin} />
            </div>
          </li>
        ))}
      </ul>
      <p class="origin" role="status">
        {found.length
          ? `Showing ${Math.min(found.length, MOST_LISTED)} of ${counted(found.length, "pin")}.`
          : "No pin has those words."}
        {pins?.more ? ` Another ${pins.more.toLocaleString("en")} places have no pin, but can be named.` : ""}
      </p>
    </Section>
  );
}
