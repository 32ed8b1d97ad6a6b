/** The map of a trip, with its choice of days and its legend. */

import "leaflet/dist/leaflet.css";
import type { RefObject } from "preact";
import { useEffect, useImperativeHandle, useMemo, useRef, useState } from "preact/hooks";
import { groupBy } from "../../../format";
import type { ApiData } from "../../../data";
import { TIER_LABELS } from "../../../components/fact";
import { IconButton } from "../../../components/icons";
import { ErrorMessage } from "../../../components/states";
import { useSettings } from "../../../settings";
import "../../../styles/map.css";
import { OsmCredit } from "../credit";
import { stopNumbers } from "../itinerary";
import type { MapPin, Trip, TripMap } from "../../../types";
import { useFitToPoints, useBaseLayers, useLeaflet } from "./leaflet-hooks";
import { PinLayer } from "./pins";
import { DayDash, PinSymbol } from "./symbols";
import { StreetsDialog } from "./streets";

const NO_PINS: MapPin[] = [];

export type HighlightStop = (place?: string) => void;

interface Props {
  trip: Trip;
  loaded: ApiData<TripMap>;
  pointer: RefObject<HighlightStop | null>;
  /** The index of the day that the list is scrolled to. */
  reading?: number;
  isExample: boolean;
  onOpen: (pin: MapPin) => void;
}

/** Returns the map's filters: each whole leg, and each of its days. */
function dayChoices(trip: Trip) {
  const numbered = trip.days.map((item, day) => ({ ...item, day }));
  const legs = groupBy(numbered, (item) => item.destination);
  return legs.flatMap(([destination, days]) => [
    ...(days.length > 1 ? [{ label: legs.length > 1 ? destination : "All days", days, day: undefined }] : []),
    ...days.map((item) => ({ label: `Day ${item.day + 1}`, days: [item], day: item.day })),
  ]);
}

export function TripMapView({ trip, loaded, pointer, reading, isExample, onOpen }: Props) {
  const { element, map } = useLeaflet();
  const [label, setLabel] = useState("Day 1");
  const [pointed, setPointed] = useState<string>();
  useImperativeHandle(pointer, () => setPointed, []);
  const [isChoosingTiles, setChoosingTiles] = useState(false);
  const choices = useMemo(() => dayChoices(trip), [trip]);
  const chosen = choices.find((item) => item.label === label) ?? choices[0];
  const pins = loaded.data?.pins ?? NO_PINS;
  const { numbers, bases, routes } = useMemo(() => {
    const days = chosen?.days ?? [];
    const baseOn = (date: string) => trip.legs.findLast((leg) => leg.start <= date)?.base ?? [];
    const shown = new Set(days.flatMap((item) => item.stops.map((stop) => stop.place)));
    return {
      numbers: new Map([...stopNumbers(trip)].filter(([place]) => shown.has(place))),
      bases: [...new Set(days.flatMap((item) => baseOn(item.date)))],
      routes: days.map((item) => ({ day: item.day, points: [baseOn(item.date), item.stops].flat() })),
    };
  }, [trip, chosen]);

  const stops = routes.flatMap((route) => route.points);
  const points = stops.length ? stops : pins;
  const { fit, isMoved } = useFitToPoints(map, points, chosen?.label ?? "");
  // The map follows the day that is being read, unless the user has moved it or asked for a whole leg.
  const isFollowing = useRef(true);
  useEffect(() => {
    if (reading !== undefined && isFollowing.current && !isMoved()) setLabel(`Day ${reading + 1}`);
  }, [reading, isMoved]);
  const strip = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const [all, pressed] = [strip.current, strip.current?.querySelector<HTMLElement>("[aria-pressed=true]")];
    if (all && pressed) all.scrollLeft = pressed.offsetLeft + (pressed.offsetWidth - all.clientWidth) / 2;
  }, [label]);
  function choose(item: (typeof choices)[number]) {
    isFollowing.current = item.day !== undefined;
    if (item === chosen) fit();
    else setLabel(item.label);
  }

  const source = useSettings().data?.["map.tiles"];
  const hasTiles = Boolean(loaded.data?.has_tiles);
  const fault = useBaseLayers(map, pins, hasTiles && points.length > 0 && source !== "none" ? (source ?? null) : null);
  const zoom = (by: number) => map?.setZoom(map.getZoom() + by);
  return (
    <section class="map" aria-label="Map">
      <div ref={strip} class="map-days" role="group" aria-label="Days on the map" hidden={choices.length < 2}>
        {choices.map((item) => (
          <button key={item.label} aria-pressed={item === chosen} onClick={() => choose(item)}>
            {item.day !== undefined && <DayDash day={item.day} />}
            {item.label}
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
          <PinLayer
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
        <OsmCredit
          what={isExample ? "Made up. Real places are" : hasTiles && source === "osm" ? "Map and places" : "Places"}
        />
        <ErrorMessage error={loaded.error ?? fault} />
      </div>
      <div class="map-foot">
        <ul class="map-legend" aria-label="Legend">
          {(["hot", "warm", "cold"] as const).map((tier) => (
            <li key={tier}>
              <PinSymbol tier={tier} />
              {TIER_LABELS[tier]}
            </li>
          ))}
          <li title="Gone, closed, stale or changed">
            <PinSymbol tier="cold" isRetired />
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
      {isChoosingTiles && <StreetsDialog onClose={() => setChoosingTiles(false)} />}
    </section>
  );
}
