/** The map of a trip, with its choice of days and its legend. */

import "leaflet/dist/leaflet.css";
import type { RefObject } from "preact";
import { useEffect, useImperativeHandle, useMemo, useRef, useState } from "preact/hooks";
import { capital, grouped } from "../../../format";
import type { Loaded } from "../../../live";
import { TIERS } from "../../../parts/fact";
import { IconButton } from "../../../parts/icons";
import { Failure } from "../../../parts/states";
import { useSettings } from "../../../settings";
import "../../../styles/map.css";
import { Credit } from "../credit";
import { numbersOf } from "../itinerary";
import type { Pin, Pins as Pinned, Trip } from "../types";
import { useFitting, useGround, useLeaflet } from "./canvas";
import { Pins } from "./pins";
import { Dash, Sign } from "./signs";
import { Streets } from "./streets";

const NO_PINS: Pin[] = [];

export type Pointer = (place?: string) => void;

interface Props {
  trip: Trip;
  loaded: Loaded<Pinned>;
  pointer: RefObject<Pointer | null>;
  /** The day that the list is scrolled to, from 0. */
  reading?: number;
  isExample: boolean;
  onOpen: (pin: Pin) => void;
}

/** Each leg as a whole, and each of its days. */
function choicesOf(trip: Trip) {
  const numbered = trip.days.map((one, day) => ({ ...one, day }));
  const legs = grouped(numbered, (one) => one.destination);
  return legs.flatMap(([destination, days]) => [
    ...(days.length > 1 ? [{ label: legs.length > 1 ? destination : "All days", days, day: undefined }] : []),
    ...days.map((one) => ({ label: `Day ${one.day + 1}`, days: [one], day: one.day })),
  ]);
}

export function TripMap({ trip, loaded, pointer, reading, isExample, onOpen }: Props) {
  const { element, map } = useLeaflet();
  const [label, setLabel] = useState("Day 1");
  const [pointed, setPointed] = useState<string>();
  useImperativeHandle(pointer, () => setPointed, []);
  const [isChoosingTiles, setChoosingTiles] = useState(false);
  const choices = useMemo(() => choicesOf(trip), [trip]);
  const chosen = choices.find((one) => one.label === label) ?? choices[0];
  const pins = loaded.data?.pins ?? NO_PINS;
  const { numbers, bases, routes } = useMemo(() => {
    const days = chosen?.days ?? [];
    const baseOn = (date: string) => trip.legs.findLast((leg) => leg.start <= date)?.base ?? [];
    const shown = new Set(days.flatMap((one) => one.stops.map((stop) => stop.place)));
    return {
      numbers: new Map([...numbersOf(trip)].filter(([place]) => shown.has(place))),
      bases: [...new Set(days.flatMap((one) => baseOn(one.date)))],
      routes: days.map((one) => ({ day: one.day, points: [baseOn(one.date), one.stops].flat() })),
    };
  }, [trip, chosen]);

  const stops = routes.flatMap((route) => route.points);
  const points = stops.length ? stops : pins;
  const { fit, isMoved } = useFitting(map, points, chosen?.label ?? "");
  // The map follows the day that is being read, unless the user has moved it or asked for a whole leg.
  const isFollowing = useRef(true);
  useEffect(() => {
    if (reading !== undefined && isFollowing.current && !isMoved()) setLabel(`Day ${reading + 1}`);
  }, [reading, isMoved]);
  const strip = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const [all, own] = [strip.current, strip.current?.querySelector<HTMLElement>("[aria-pressed=true]")];
    if (all && own) all.scrollLeft = own.offsetLeft + (own.offsetWidth - all.clientWidth) / 2;
  }, [label]);
  function choose(one: (typeof choices)[number]) {
    isFollowing.current = one.day !== undefined;
    if (one === chosen) fit();
    else setLabel(one.label);
  }

  const source = useSettings().data?.["map.tiles"];
  const hasTiles = Boolean(loaded.data?.has_tiles);
  const fault = useGround(map, pins, hasTiles && points.length > 0 && source !== "none" ? (source ?? null) : null);
  const zoom = (by: number) => map?.setZoom(map.getZoom() + by);
  return (
    <section class="map" aria-label="Map">
      <div ref={strip} class="map-days" role="group" aria-label="Days on the map" hidden={choices.length < 2}>
        {choices.map((one) => (
          <button key={one.label} aria-pressed={one === chosen} onClick={() => choose(one)}>
            {one.day !== undefined && <Dash day={one.day} />}
            {one.label}
          </button>
        ))}
      </div>
      <div class="map-frame">
        <div
          ref={element}
          role="application"
          aria-label="The map. The arrows move it, plus and minus zoom, and Tab goes from stop to stop."
        />
        {map && (
          <Pins
            map={map}
            pins={pins}
            bases={bases}
            routes={routes}
            numbers={numbers}
            pointed={pointed}
            onOpen={onOpen}
          />
        )}
        <div class="map-controls">
          <IconButton name="add" label="Zoom in" onClick={() => zoom(1)} />
          <IconButton name="less" label="Zoom out" onClick={() => zoom(-1)} />
          <IconButton name="fit" label="Fit the stops" onClick={fit} />
        </div>
        <Credit
          what={isExample ? "Made up. Real places are" : hasTiles && source === "osm" ? "Map and places" : "Places"}
        />
        <Failure error={loaded.error ?? fault} />
      </div>
      <div class="map-foot">
        <ul class="map-legend" aria-label="Legend">
          {(["hot", "warm", "cold"] as const).map((tier) => (
            <li key={tier} title={TIERS[tier]}>
              <Sign tier={tier} />
              {capital(tier)}
              <span class="unseen">: {TIERS[tier]}</span>
            </li>
          ))}
          <li title="Gone, closed, stale or changed">
            <Sign tier="cold" isRetired />
            Retired
            <span class="unseen">: Gone, closed, stale or changed</span>
          </li>
        </ul>
        {!isExample && (
          <button class="link" onClick={() => setChoosingTiles(true)}>
            {hasTiles ? "Streets…" : "Show streets…"}
          </button>
        )}
      </div>
      {isChoosingTiles && <Streets onClose={() => setChoosingTiles(false)} />}
    </section>
  );
}
