/** All the trips, and the destinations that they are planned from. */

import { useState } from "preact/hooks";
import { formatCount, formatDay } from "../../format";
import { useAction, useMemoryState, useApiData } from "../../data";
import { Field, selectOptions } from "../../components/form";
import { Icon } from "../../components/icons";
import { Section } from "../../components/section";
import { EmptyState, ErrorMessage, WhenLoaded } from "../../components/states";
import { useRoute } from "../../routing";
import { saveOnChange, useSettings } from "../../settings";
import { OsmCredit } from "./credit";
import { formatDateRange } from "./itinerary";
import { TileChoice } from "./map/streets";
import { PlanTripDialog } from "./plan-dialog";
import type { Destination, TripSummary } from "../../types";

export function TripList({ isExample }: { isExample: boolean }) {
  const { route } = useRoute();
  const trips = useApiData<TripSummary[]>("/trips");
  const destinations = useApiData<Destination[]>("/destinations").data ?? [];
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
      <WhenLoaded loaded={trips}>{(all) => <TripCards trips={all} isExample={isExample} />}</WhenLoaded>
      {destinations.length > 0 && (
        <Section title="Destinations" about={<OsmCredit />}>
          <ul class="rows">
            {destinations.map(({ name, label, places, as_of, is_online }) => (
              <li key={label}>
                <div class="heading">
                  <bdi>{label}</bdi>
                  <span class="origin">
                    {formatCount(places, "place")}
                    {as_of && ` · as of ${formatDay(as_of)}`}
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
      {!isExample && destinations.length > 0 && <FetchSettings />}
      {planning && (
        <PlanTripDialog
          {...planning}
          isExample={isExample}
          onClose={() => setPlanning(undefined)}
          onPlanned={(trip) => route(`/trips/${trip.id}`)}
        />
      )}
    </div>
  );
}

function TripCards({ trips, isExample }: { trips: TripSummary[]; isExample: boolean }) {
  const today = useMemoryState().now.slice(0, 10);
  if (!trips.length) {
    return (
      <EmptyState title="No trips yet">
        Name a place, and get days that suit what it knows of you. If an opening time or an entry rule changes before
        you go, it tells you.{isExample && " The story above shows how."}
      </EmptyState>
    );
  }
  function when({ start, end }: TripSummary) {
    const days = Math.round((Date.parse(start) - Date.parse(today)) / 864e5);
    return end < today ? "Over" : days <= 0 ? "Under way" : days === 1 ? "Tomorrow" : `In ${days} days`;
  }
  const ahead = trips.filter((trip) => trip.end >= today).sort((a, b) => a.start.localeCompare(b.start));
  const past = trips.filter((trip) => trip.end < today).sort((a, b) => b.start.localeCompare(a.start));
  return (
    <ul class="trip-lines">
      {[...ahead, ...past].map((trip) => (
        <li key={trip.id}>
          <a class="card" href={`/trips/${trip.id}`}>
            <span class="origin">{when(trip)}</span>
            <h2 dir="auto">{trip.name}</h2>
            <span class="quiet">
              {trip.destinations.join(", ")} · {formatDateRange(trip.start, trip.end)}
            </span>
            {trip.notices > 0 && <span class="tag is-warning">{formatCount(trip.notices, "change")}</span>}
          </a>
        </li>
      ))}
    </ul>
  );
}

function FetchSettings() {
  const config = useSettings();
  const action = useAction();
  return (
    <Section title="What is fetched" about="Once fetched, a trip's official advice is kept current until it is over.">
      <WhenLoaded loaded={config}>
        {(values) => (
          <div class="fields">
            <Field label="Places are fetched again" hint="From OpenStreetMap's Overpass service, which sees the area">
              <select onChange={saveOnChange(action, "trip.refresh_places")}>
                {selectOptions(
                  { needed: "When a plan needs them fresh", weekly: "Weekly" },
                  values["trip.refresh_places"],
                )}
              </select>
            </Field>
            <TileChoice />
          </div>
        )}
      </WhenLoaded>
      <ErrorMessage error={action.error} />
    </Section>
  );
}
