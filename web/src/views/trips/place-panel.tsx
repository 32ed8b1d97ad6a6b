/** The side panel that shows a place's current and past facts. */

import { withQuery } from "../../api";
import { capitalize, groupBy, isRetired } from "../../format";
import { useApiData } from "../../data";
import { Dialog } from "../../components/dialog";
import { FactHistoryStrip, PublicationInfo, FactStatusLine } from "../../components/fact";
import { SourceLink } from "../../components/source-link";
import { EmptyState, WhenLoaded } from "../../components/states";
import type { Fact, NamedPlace, Trip } from "../../types";
import { OsmCredit } from "./credit";
import { PlaceCategory } from "./days";
import type { TripEditor } from "./editor";
import { formatWeekday } from "./itinerary";

interface Props {
  place: NamedPlace;
  trip: Trip;
  editor: TripEditor;
  onClose: () => void;
}

// Facts that have changed come first, and then facts that can go stale soon.
const rank = (facts: Fact[]) =>
  facts.some(isRetired) ? 0 : facts[0]?.kind === "place" || !facts[0]?.stale_from ? 2 : 1;

export function PlacePanel({ place, trip, editor, onClose }: Props) {
  const loaded = useApiData<Fact[]>(withQuery("/facts", { subject: place.place, retired: true }));
  const date = trip.days.find((day) => day.stops.some((stop) => stop.place === place.place))?.date;
  const isBase = trip.legs.some((leg) => leg.base?.place === place.place);
  const act = (label: string, change: () => unknown) => (
    <button
      disabled={editor.isBusy}
      onClick={() => {
        onClose();
        change();
      }}
    >
      {label}
    </button>
  );
  return (
    <Dialog title="Place" isSidePanel onClose={onClose}>
      <WhenLoaded loaded={loaded}>
        {(facts) =>
          facts.length ? (
            <>
              <div class="heading">
                <h3 class="stored" dir="auto">
                  {place.name}
                </h3>
                <PlaceCategory place={place} />
                {date && <p class="origin">A stop on {formatWeekday(date)}</p>}
                <p class="origin">
                  <PublicationInfo fact={facts.reduce((a, b) => (b.confirmed > a.confirmed ? b : a))} />
                </p>
              </div>
              <div class="actions">
                {date ? act("Skip it", () => editor.skip(place)) : act("Add it to the trip", () => editor.see(place))}
                {!isBase &&
                  act("Make it the base", () =>
                    editor.edit("change", { base: place.place }, { text: `${place.name} is the base.` }),
                  )}
              </div>
              <ul class="rows place-facts">
                {groupBy(facts, (fact) => fact.attribute ?? "")
                  .sort(([, a], [, b]) => rank(a) - rank(b))
                  .map(([attribute, slot]) => (
                    <Slot key={attribute} attribute={attribute} facts={slot} />
                  ))}
              </ul>
              <p class="origin">
                <OsmCredit />
              </p>
            </>
          ) : (
            <EmptyState title="Nothing is known of this place">It may have been erased.</EmptyState>
          )
        }
      </WhenLoaded>
    </Dialog>
  );
}

function Slot({ attribute, facts }: { attribute: string; facts: Fact[] }) {
  const open = facts.filter((fact) => !isRetired(fact));
  return (
    <li class="is-stacked">
      <h4>{capitalize(attribute)}</h4>
      {open.map((fact) => (
        <div key={fact.id} class="value">
          <SourceLink id={fact.id}>{fact.value ?? fact.text}</SourceLink>
          <FactStatusLine fact={{ ...fact, url: null, published: null }} />
        </div>
      ))}
      {open.length < facts.length && <FactHistoryStrip facts={facts} />}
    </li>
  );
}
