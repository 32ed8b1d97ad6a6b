/** A place, opened: all that is known of it, and was. */

import { address } from "../../api";
import { capital, grouped, isOver } from "../../format";
import { useLoaded } from "../../live";
import { Dialog } from "../../parts/dialog";
import { History, Publication, Standing } from "../../parts/fact";
import { Opening } from "../../parts/opening";
import { Empty, When } from "../../parts/states";
import type { Fact } from "../../types";
import { Credit } from "./credit";
import { Kind } from "./days";
import type { Editing } from "./editing";
import { weekday } from "./itinerary";
import type { Named, Trip } from "./types";

interface Props {
  place: Named;
  trip: Trip;
  editing: Editing;
  onClose: () => void;
}

// What has changed comes first, and then what can go stale soon.
const rank = (facts: Fact[]) => (facts.some(isOver) ? 0 : facts[0]?.kind === "place" || !facts[0]?.stale_from ? 2 : 1);

export function OpenPlace({ place, trip, editing, onClose }: Props) {
  const loaded = useLoaded<Fact[]>(address("/facts", { subject: place.place, retired: true }));
  const date = trip.days.find((one) => one.stops.some((stop) => stop.place === place.place))?.date;
  const isBase = trip.legs.some((leg) => leg.base?.place === place.place);
  const act = (label: string, change: () => unknown) => (
    <button
      disabled={editing.isBusy}
      onClick={() => {
        onClose();
        change();
      }}
    >
      {label}
    </button>
  );
  return (
    <Dialog title="Place" isSheet onClose={onClose}>
      <When loaded={loaded}>
        {(facts) =>
          facts.length ? (
            <>
              <div class="heading">
                <h3 class="stored" dir="auto">
                  {place.name}
                </h3>
                <Kind place={place} />
                {date && <p class="origin">A stop on {weekday(date)}</p>}
                <p class="origin">
                  <Publication fact={facts.reduce((a, b) => (b.confirmed > a.confirmed ? b : a))} />
                </p>
              </div>
              <div class="actions">
                {date ? act("Skip it", () => editing.skip(place)) : act("Add it to the trip", () => editing.see(place))}
                {!isBase &&
                  act("Make it the base", () =>
                    editing.edit("change", { base: place.place }, { text: `${place.name} is the base.` }),
                  )}
              </div>
              <ul class="rows place-facts">
                {grouped(facts, (fact) => fact.attribute ?? "")
                  .sort(([, a], [, b]) => rank(a) - rank(b))
                  .map(([attribute, slot]) => (
                    <Slot key={attribute} attribute={attribute} facts={slot} />
                  ))}
              </ul>
              <p class="origin">
                <Credit />
              </p>
            </>
          ) : (
            <Empty title="Nothing is known of this place">It may have been erased.</Empty>
          )
        }
      </When>
    </Dialog>
  );
}

function Slot({ attribute, facts }: { attribute: string; facts: Fact[] }) {
  const open = facts.filter((fact) => !isOver(fact));
  return (
    <li class="is-stacked">
      <h4>{capital(attribute)}</h4>
      {open.map((fact) => (
        <div key={fact.id} class="value">
          <Opening id={fact.id}>{fact.value ?? fact.text}</Opening>
          <Standing fact={{ ...fact, url: null, published: null }} />
        </div>
      ))}
      {open.length < facts.length && <History facts={facts} />}
    </li>
  );
}
