/** All the trips, and the destinations that they are planned from. */

import { useState } from "preact/hooks";
import { counted, day } from "../../format";
import { useAction, useLive, useLoaded } from "../../live";
import { Field, options } from "../../parts/form";
import { Icon } from "../../parts/icons";
import { Section } from "../../parts/section";
import { Empty, Failure, When } from "../../parts/states";
import { usePlace } from "../../place";
import { saving, useSettings } from "../../settings";
import { Credit } from "./credit";
import { dates } from "./itinerary";
import { TileChoice } from "./map/streets";
import { Planning } from "./planning";
import type { Destination, TripLine } from "./types";

export function TripList({ isExample }: { isExample: boolean }) {
  const { route } = usePlace();
  const trips = useLoaded<TripLine[]>("/trips");
  const destinations = useLoaded<Destination[]>("/destinations").data ?? [];
  const [planning, setPlanning] = useState<{ place?: string }>();
  return (
    <div class="page">
      <div class="between">
        <h1>Trips</h1>
        <button class={isExample ? undefined : "primary"} onClick={() => setPlanning({})}>
          <Icon name="add" />
          New trip
        </button>
      </div>
      <When loaded={trips}>{(all) => <Lines trips={all} isExample={isExample} />}</When>
      {destinations.length > 0 && (
        <Section title="Destinations" about={<Credit />}>
          <ul class="rows">
            {destinations.map(({ name, label, places, as_of, is_online }) => (
              <li key={label}>
                <div class="heading">
                  <bdi>{label}</bdi>
                  <span class="origin">
                    {counted(places, "place")}
                    {as_of && ` · as of ${day(as_of)}`}
                    {!is_online && " · from a file, and never fetched"}
                  </span>
                </div>
                <button aria-label={`Plan a trip to ${name}`} onClick={() => setPlanning({ place: name })}>
                  Plan…
                </button>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {!isExample && destinations.length > 0 && <Fetching />}
      {planning && (
        <Planning
          {...planning}
          isExample={isExample}
          onClose={() => setPlanning(undefined)}
          onPlanned={(trip) => route(`/trips/${trip.id}`)}
        />
      )}
    </div>
  );
}

function Lines({ trips, isExample }: { trips: TripLine[]; isExample: boolean }) {
  const today = useLive().now.slice(0, 10);
  if (!trips.length) {
    return (
      <Empty title="No trips yet">
        Name a place, and get days that suit what it knows of you. If an opening time or an entry rule changes before
        you go, it tells you.{isExample && " The story above shows how."}
      </Empty>
    );
  }
  function when({ start, end }: TripLine) {
    const days = Math.round((Date.parse(start) - Date.parse(today)) / 864e5);
    return end < today ? "Over" : days <= 0 ? "Under way" : days === 1 ? "Tomorrow" : `In ${days} days`;
  }
  const ahead = trips.filter((trip) => trip.end >= today).sort((a, b) => a.start.localeCompare(b.start));
  const over = trips.filter((trip) => trip.end < today).sort((a, b) => b.start.localeCompare(a.start));
  return (
    <ul class="trip-lines">
      {[...ahead, ...over].map((trip) => (
        <li key={trip.id}>
          <a class="card" href={`/trips/${trip.id}`}>
            <span class="origin">{when(trip)}</span>
            <h2 dir="auto">{trip.name}</h2>
            <span class="quiet">
              {trip.destinations.join(", ")} · {dates(trip.start, trip.end)}
            </span>
            {trip.notices > 0 && <span class="tag is-warning">{counted(trip.notices, "change")}</span>}
          </a>
        </li>
      ))}
    </ul>
  );
}

function Fetching() {
  const config = useSettings();
  const action = useAction();
  return (
    <Section title="What is fetched" about="Once fetched, a trip's official advice is kept current until it is over.">
      <When loaded={config}>
        {(values) => (
          <div class="fields">
            <Field label="Places are fetched again" hint="From OpenStreetMap's Overpass service, which sees the area">
              <select onChange={saving(action, "trip.refresh_places")}>
                {options({ needed: "When a plan needs them fresh", weekly: "Weekly" }, values["trip.refresh_places"])}
              </select>
            </Field>
            <TileChoice />
          </div>
        )}
      </When>
      <Failure error={action.error} />
    </Section>
  );
}
