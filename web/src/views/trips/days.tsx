/** The itinerary, with the facts that each stop rests on. */

import { capitalize, formatDuration } from "../../format";
import { Icon } from "../../components/icons";
import { SourceLink } from "../../components/source-link";
import { MessageText } from "../../components/states";
import { OsmCredit } from "./credit";
import type { TripEditor } from "./editor";
import { formatDistance, stopNumbers, formatWeekday } from "./itinerary";
import { DayDash, PinSymbol } from "./map/symbols";
import { NoticeDiff } from "./notices";
import type { MapPin, NamedPlace, StopAlert, StopReason, Trip, TripCalendarEvent, TripStop } from "../../types";

interface Props {
  trip: Trip;
  pins: MapPin[];
  editor: TripEditor;
  onOpen: (index: NamedPlace) => void;
  onPoint: (index?: string) => void;
}

export function TripDays({ trip, pins, ...rest }: Props) {
  const numbers = stopNumbers(trip);
  const pinned = new Map(pins.map((pin) => [pin.place, pin]));
  return (
    <>
      {trip.preferences.length > 0 && (
        <ul class="honoured" aria-label="Planned for what it knows of you">
          {trip.preferences.map((fact) => (
            <li key={fact.id}>
              <SourceLink id={fact.id}>
                {fact.attribute && <span>{capitalize(fact.attribute)}</span>} {fact.value ?? fact.text}
              </SourceLink>
            </li>
          ))}
        </ul>
      )}
      {trip.warnings.length > 0 && (
        <ul class="trip-warnings" aria-label="Warnings">
          {trip.warnings.map((warning) => (
            <li key={warning}>
              <Icon name="warning" />
              <MessageText text={warning} />
            </li>
          ))}
        </ul>
      )}
      {trip.days.map((day, dayIndex) => (
        <section key={day.date} class="trip-day">
          <div class="trip-day-head">
            <h2>{formatWeekday(day.date)}</h2>
            <p class="origin">
              <DayDash day={dayIndex} />
              Day {dayIndex + 1} · {day.destination}
              {day.walk_km > 0 && ` · about ${formatDistance(day.walk_km)} on foot`}
            </p>
          </div>
          {!day.stops.length && <p class="quiet">No stop is planned for this day.</p>}
          <ol>
            {[...day.events, ...day.stops]
              .sort((a, b) => a.start.localeCompare(b.start))
              .map((entry) =>
                "place" in entry ? (
                  <StopRow
                    key={entry.place}
                    stop={entry}
                    number={numbers.get(entry.place)}
                    pin={pinned.get(entry.place)}
                    {...rest}
                  />
                ) : (
                  <CalendarEventRow key={entry.chunk} event={entry} />
                ),
              )}
          </ol>
        </section>
      ))}
      <p class="origin">
        Times are local. Distances are estimates from straight lines. <OsmCredit />.
      </p>
    </>
  );
}

/** Returns the index of the last day that has scrolled past the middle of the pane. */
export function visibleDayIndex(pane: HTMLElement) {
  const middle = pane.scrollTop + pane.clientHeight / 2;
  const days = [...pane.querySelectorAll<HTMLElement>(".trip-day")];
  return days.length
    ? Math.max(
        0,
        days.findLastIndex((day) => day.offsetTop < middle),
      )
    : undefined;
}

function TimeSpan({ start, end }: { start: string; end: string }) {
  return (
    <span class="stop-times">
      <time>{start}</time>
      <span class="unseen"> to </span>
      <time>{end}</time>
    </span>
  );
}

function CalendarEventRow({ event }: { event: TripCalendarEvent }) {
  return (
    <li class="stop is-booked">
      <TimeSpan {...event} />
      <span class="stop-sign">
        <Icon name="calendar" />
      </span>
      <div class="stop-body">
        <h3>
          <SourceLink id={event.chunk}>{event.title}</SourceLink>
        </h3>
        <p class="origin">From your calendar</p>
      </div>
    </li>
  );
}

interface StopRowProps extends Omit<Props, "trip" | "pins"> {
  stop: TripStop;
  number?: number;
  pin?: MapPin;
}

function StopRow({ stop, number, pin, editor, onOpen, onPoint }: StopRowProps) {
  const { travel, flag } = stop;
  const point = () => onPoint(stop.place);
  const leave = () => onPoint();
  return (
    <li class="stop" onMouseEnter={point} onMouseLeave={leave} onFocusIn={point} onFocusOut={leave}>
      {travel && travel.minutes > 0 && (
        <p class="stop-travel">
          {travel.mode === "walk" ? "Walk" : "Ride"} {formatDuration(travel.minutes * 60)} · {formatDistance(travel.km)}
        </p>
      )}
      <TimeSpan {...stop} />
      <span class="stop-sign">
        <PinSymbol tier={pin?.tier ?? "cold"} isRetired={pin?.retired} number={number} />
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
            disabled={editor.isBusy}
            onClick={() => editor.skip(stop)}
          >
            Skip
          </button>
        </div>
        <PlaceCategory place={stop} role={stop.role} />
        <StopReasons stop={stop} />
        {flag && <StopAlertBox stop={stop} flag={flag} editor={editor} onOpen={onOpen} />}
      </div>
    </li>
  );
}

export function PlaceCategory({ place, role = "sight" }: { place: NamedPlace; role?: TripStop["role"] }) {
  return (
    <p class="origin">
      {role !== "sight" && <span class="tag">{capitalize(role)}</span>}
      {capitalize(place.category)}
      {place.local_name && place.local_name !== place.name && (
        <>
          {" · "}
          <bdi>{place.local_name}</bdi>
        </>
      )}
    </p>
  );
}

function StopReasons({ stop }: { stop: TripStop }) {
  const cited = [...new Set([...stop.reasons, ...stop.cautions].flatMap((reason) => reason.facts))];
  const line = (reason: StopReason, isCaution: boolean) => (
    <li key={reason.text} class={isCaution ? "is-caution" : undefined}>
      {isCaution && <span class="unseen">Caution: </span>}
      {reason.text}
      {reason.facts.map((id) => (
        <>
          {"\u2060"}
          <SourceLink class="chip" id={id} label={`Source ${cited.indexOf(id) + 1} for ${stop.name}`}>
            {cited.indexOf(id) + 1}
          </SourceLink>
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

function StopAlertBox({
  stop,
  flag,
  editor,
  onOpen,
}: Pick<StopRowProps, "stop" | "editor" | "onOpen"> & { flag: StopAlert }) {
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
      {changes.map((notice, index) => (
        <NoticeDiff key={index} notice={notice} />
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
            <PlaceCategory place={other} />
          </>
        )}
        {other && <StopReasons stop={other} />}
        <button
          class={problem ? "primary" : undefined}
          aria-label={`${label}: ${(other ?? stop).name}`}
          disabled={editor.isBusy}
          onClick={() => editor.edit("repair", { place: stop.place }, { text })}
        >
          {label}
        </button>
      </div>
    </div>
  );
}
