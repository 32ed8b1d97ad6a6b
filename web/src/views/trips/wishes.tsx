/** The Wishes tab: a trip's legs, each with its base, must-sees and places to skip. */

import { useState } from "preact/hooks";
import { formatCount, addDays } from "../../format";
import { useApiData } from "../../data";
import { Field, Form } from "../../components/form";
import { Icon, IconButton } from "../../components/icons";
import { Section } from "../../components/section";
import type { MemoryStatus, NamedLocation, NamedPlace, Trip, TripLeg, TripMap } from "../../types";
import { PlaceCategory } from "./days";
import type { TripEditor } from "./editor";
import { formatDateRange } from "./itinerary";
import { PinSymbol } from "./map/symbols";
import { PlanTripDialog } from "./plan-dialog";

const MAX_LISTED = 8;
const WISHES: Record<string, string | undefined> = { see: "is a must-see", skip: "is skipped", base: "is the base" };

interface Props {
  trip: Trip;
  pins?: TripMap;
  editor: TripEditor;
  isExample: boolean;
  onOpen: (place: NamedPlace) => void;
}

export function Wishes({ trip, pins, editor, isExample, onOpen }: Props) {
  const [isAdding, setAdding] = useState(false);
  const close = () => setAdding(false);
  return (
    <>
      <RefineForm editor={editor} />
      {trip.legs.map((leg) => (
        <LegSection key={`${leg.start} ${leg.destination}`} leg={leg} isOnly={trip.legs.length === 1} editor={editor} />
      ))}
      <div class="actions">
        <button onClick={() => setAdding(true)}>
          <Icon name="add" />
          Add a leg
        </button>
      </div>
      <PlaceFinder pins={pins} editor={editor} onOpen={onOpen} />
      {isAdding && <PlanTripDialog trip={trip} isExample={isExample} onClose={close} onPlanned={close} />}
    </>
  );
}

function RefineForm({ editor }: { editor: TripEditor }) {
  const model = useApiData<MemoryStatus>("/status").data?.model;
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
      onDone={async ({ words }, form) => (await editor.edit("refine", { words }, { text: "Done." })) && form.reset()}
    >
      <Field label="Change it in words">
        <input name="words" placeholder="More gardens, fewer museums" autocomplete="off" required />
      </Field>
      <button disabled={editor.isBusy}>Refine</button>
    </Form>
  );
}

function LegSection({ leg, isOnly, editor }: { leg: TripLeg; isOnly: boolean; editor: TripEditor }) {
  const [isDropping, setDropping] = useState(false);
  const clear = ({ place, name }: NamedLocation) =>
    editor.edit("change", { clear: [place ?? name] }, { text: `${name} is off the list.` });
  const locationList = (locations: NamedLocation[]) =>
    locations.length ? (
      <ul class="spots">
        {locations.map((location) => (
          <li key={location.place ?? location.name}>
            <bdi>{location.name}</bdi>
            <IconButton name="close" label={`Take ${location.name} off the list`} onClick={() => clear(location)} />
          </li>
        ))}
      </ul>
    ) : (
      <span class="quiet">None</span>
    );
  const drop = () => editor.edit("change", { without: leg.destination }, { text: `${leg.destination} is dropped.` });
  return (
    <Section
      title={leg.destination}
      about={`${formatDateRange(leg.start, addDays(leg.start, leg.days - 1))} · ${formatCount(leg.days, "day")}`}
    >
      <dl class="leg">
        <dt>Base</dt>
        <dd>{leg.base && !leg.base.place ? leg.base.name : locationList(leg.base ? [leg.base] : [])}</dd>
        <dt>Must see</dt>
        <dd>{locationList(leg.see)}</dd>
        <dt>Skip</dt>
        <dd>{locationList(leg.skip)}</dd>
      </dl>
      {!isOnly && (
        <div class="actions">
          <button class="danger" disabled={editor.isBusy} onClick={isDropping ? drop : () => setDropping(true)}>
            {isDropping ? `Drop ${leg.destination} and its days` : "Drop this leg…"}
          </button>
          {isDropping && <button onClick={() => setDropping(false)}>Keep it</button>}
        </div>
      )}
    </Section>
  );
}

/** The map's places as a list that a keyboard can reach. A place with no pin can still be typed by name. */
function PlaceFinder({ pins, editor, onOpen }: Pick<Props, "pins" | "editor" | "onOpen">) {
  const [words, setWords] = useState("");
  const name = words.trim();
  const plain = (text: string) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const found = (pins?.pins ?? []).filter((pin) =>
    plain(`${pin.name} ${pin.local_name ?? ""} ${pin.category}`).includes(plain(name)),
  );
  async function wish(list = "see") {
    const change = { [list]: list === "base" ? name : [name] };
    if (await editor.edit("change", change, { text: `${name} ${WISHES[list]}.` })) setWords("");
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
            <button key={list} name="list" value={list} disabled={editor.isBusy}>
              {label}
            </button>
          ))}
        </div>
      </Form>
      <ul class="places">
        {found.slice(0, MAX_LISTED).map((pin) => (
          <li key={pin.place}>
            <PinSymbol tier={pin.tier} isRetired={pin.retired} />
            <div>
              <button class="link" dir="auto" onClick={() => onOpen(pin)}>
                {pin.retired ? <del>{pin.name}</del> : pin.name}
              </button>
              <PlaceCategory place={pin} />
            </div>
          </li>
        ))}
      </ul>
      <p class="origin" role="status">
        {found.length
          ? `Showing ${Math.min(found.length, MAX_LISTED)} of ${formatCount(found.length, "pin")}.`
          : "No pin has those words."}
        {pins?.more ? ` Another ${pins.more.toLocaleString("en")} places have no pin, but can be named.` : ""}
      </p>
    </Section>
  );
}
