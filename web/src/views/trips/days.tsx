/** The itinerary, with the facts that each stop rests on. */

import { capital, length } from "../../format";
import { Icon } from "../../parts/icons";
import { Opening } from "../../parts/opening";
import { Prose } from "../../parts/states";
import { Credit } from "./credit";
import type { Editing } from "./editing";
import { distance, numbersOf, weekday } from "./itinerary";
import { Dash, Sign } from "./map/signs";
import { Change } from "./notices";
import type { Booked, Flag, Named, Pin, Reason, Stop, Trip } from "./types";

interface Props {
  trip: Trip;
  pins: Pin[];
  editing: Editing;
  onOpen: (place: Named) => void;
  onPoint: (place?: string) => void;
}

export function Days({ trip, pins, ...rest }: Props) {
  const numbers = numbersOf(trip);
  const pinned = new Map(pins.map((pin) => [pin.place, pin]));
  return (
    <>
      {trip.preferences.length > 0 && (
        <ul class="honoured" aria-label="Planned for what it knows of you">
          {trip.preferences.map((fact) => (
            <li key={fact.id}>
              <Opening id={fact.id}>
                {fact.attribute && <span>{capital(fact.attribute)}</span>} {fact.value ?? fact.text}
              </Opening>
            </li>
          ))}
        </ul>
      )}
      {trip.warnings.length > 0 && (
        <ul class="trip-warnings" aria-label="Warnings">
          {trip.warnings.map((warning) => (
            <li key={warning}>
              <Icon name="warning" />
              <Prose text={warning} />
            </li>
          ))}
        </ul>
      )}
      {trip.days.map((one, before) => (
        <section key={one.date} class="trip-day">
          <div class="trip-day-head">
            <h2>{weekday(one.date)}</h2>
            <p class="origin">
              <Dash day={before} />
              Day {before + 1} · {one.destination}
              {one.walk_km > 0 && ` · about ${distance(one.walk_km)} on foot`}
            </p>
          </div>
          {!one.stops.length && <p class="quiet">No stop is planned for this day.</p>}
          <ol>
            {[...one.events, ...one.stops]
              .sort((a, b) => a.start.localeCompare(b.start))
              .map((entry) =>
                "place" in entry ? (
                  <Visit
                    key={entry.place}
                    stop={entry}
                    number={numbers.get(entry.place)}
                    pin={pinned.get(entry.place)}
                    {...rest}
                  />
                ) : (
                  <Event key={entry.chunk} event={entry} />
                ),
              )}
          </ol>
        </section>
      ))}
      <p class="origin">
        Times are local. Distances are estimates from straight lines. <Credit />.
      </p>
    </>
  );
}

/** The last day that has reached the middle of a scrolled pane, from 0. */
export function dayRead(pane: HTMLElement) {
  const middle = pane.scrollTop + pane.clientHeight / 2;
  const days = [...pane.querySelectorAll<HTMLElement>(".trip-day")];
  return days.length
    ? Math.max(
        0,
        days.findLastIndex((one) => one.offsetTop < middle),
      )
    : undefined;
}

function Times({ start, end }: { start: string; end: string }) {
  return (
    <span class="stop-times">
      <time>{start}</time>
      <span class="unseen"> to </span>
      <time>{end}</time>
    </span>
  );
}

function Event({ event }: { event: Booked }) {
  return (
    <li class="stop is-booked">
      <Times {...event} />
      <span class="stop-sign">
        <Icon name="calendar" />
      </span>
      <div class="stop-body">
        <h3>
          <Opening id={event.chunk}>{event.title}</Opening>
        </h3>
        <p class="origin">From your calendar</p>
      </div>
    </li>
  );
}

interface VisitProps extends Omit<Props, "trip" | "pins"> {
  stop: Stop;
  number?: number;
  pin?: Pin;
}

function Visit({ stop, number, pin, editing, onOpen, onPoint }: VisitProps) {
  const { travel, flag } = stop;
  const point = () => onPoint(stop.place);
  const leave = () => onPoint();
  return (
    <li class="stop" onMouseEnter={point} onMouseLeave={leave} onFocusIn={point} onFocusOut={leave}>
      {travel && travel.minutes > 0 && (
        <p class="stop-travel">
          {travel.mode === "walk" ? "Walk" : "Ride"} {length(travel.minutes * 60)} · {distance(travel.km)}
        </p>
      )}
      <Times {...stop} />
      <span class="stop-sign">
        <Sign tier={pin?.tier ?? "cold"} isRetired={pin?.retired} number={number} />
        <span class="unseen">Stop {number}</span>
      </span>
      <div class="stop-body">
        <div class="stop-title">
          <h3>
            <button class="link" dir="auto" onClick={() => onOpen(stop)}>
              {flag?.problem ? <del>{stop.name}</del> : stop.name}
            </button>
          </h3>
          <button
            class="link stop-skip"
            aria-label={`Skip ${stop.name}`}
            disabled={editing.isBusy}
            onClick={() => editing.skip(stop)}
          >
            Skip
          </button>
        </div>
        <Kind place={stop} role={stop.role} />
        <Reasons stop={stop} />
        {flag && <Flagged stop={stop} flag={flag} editing={editing} onOpen={onOpen} />}
      </div>
    </li>
  );
}

export function Kind({ place, role = "sight" }: { place: Named; role?: Stop["role"] }) {
  return (
    <p class="origin">
      {role !== "sight" && <span class="tag">{capital(role)}</span>}
      {capital(place.category)}
      {place.local_name && place.local_name !== place.name && (
        <>
          {" · "}
          <bdi>{place.local_name}</bdi>
        </>
      )}
    </p>
  );
}

function Reasons({ stop }: { stop: Stop }) {
  const cited = [...new Set([...stop.reasons, ...stop.cautions].flatMap((reason) => reason.facts))];
  const line = (reason: Reason, isCaution: boolean) => (
    <li key={reason.text} class={isCaution ? "is-caution" : undefined}>
      {isCaution && <span class="unseen">Caution: </span>}
      {reason.text}
      {reason.facts.map((id) => (
        <>
          {"\u2060"}
          <Opening class="chip" id={id} label={`Source ${cited.indexOf(id) + 1} for ${stop.name}`}>
            {cited.indexOf(id) + 1}
          </Opening>
        </>
      ))}
    </li>
  );
  return (
    <ul class="reasons">
      {stop.reasons.map((reason) => line(reason, false))}
      {stop.cautions.map((caution) => line(caution, true))}
    </ul>
  );
}

function Flagged({ stop, flag, editing, onOpen }: Pick<VisitProps, "stop" | "editing" | "onOpen"> & { flag: Flag }) {
  const { problem, changes, replacement: other } = flag;
  const isMoved = other?.place === stop.place;
  const [label, text] = !other
    ? ["Drop it", `${stop.name} is dropped.`]
    : isMoved
      ? ["Go then instead", `${stop.name} is now at ${other.start}.`]
      : ["Go there instead", `${other.name} takes the place of ${stop.name}.`];
  return (
    <div class="flag">
      <strong>{problem ?? "Something has changed, but it still fits."}</strong>
      {changes.map((notice, place) => (
        <Change key={place} notice={notice} />
      ))}
      <div class="flag-instead" hidden={!problem && !other}>
        {!other && <p>No other place fits that time.</p>}
        {other && isMoved && (
          <p>
            It fits from {other.start} to {other.end}.
          </p>
        )}
        {other && !isMoved && (
          <>
            <p>
              {problem ? "Instead" : "Or"}, from {other.start} to {other.end}:{" "}
              <button class="link" dir="auto" onClick={() => onOpen(other)}>
                {other.name}
              </button>
            </p>
            <Kind place={other} />
          </>
        )}
        {other && <Reasons stop={other} />}
        <button
          class={problem ? "primary" : undefined}
          aria-label={`${label}: ${(other ?? stop).name}`}
          disabled={editing.isBusy}
          onClick={() => editing.edit("repair", { place: stop.place }, { text })}
        >
          {label}
        </button>
      </div>
    </div>
  );
}
