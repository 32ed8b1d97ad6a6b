/** Hooks that create the Leaflet map and keep its layers current, without moving the user's view. */

import {
  control,
  latLngBounds,
  layerGroup,
  map as leafletMap,
  polyline,
  type FitBoundsOptions,
  type Map,
} from "leaflet";
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Coordinates } from "../../../types";
import { addGridLayer, StreetTileLayer } from "./base-layers";
import { dashPattern } from "./symbols";

// The padding leaves room for the buttons on the right, and the scale and the credit below.
const FIT_OPTIONS: FitBoundsOptions = {
  paddingTopLeft: [40, 30],
  paddingBottomRight: [64, 50],
  maxZoom: 16,
  animate: false,
};

export function useLeaflet() {
  const element = useRef<HTMLDivElement>(null);
  const [map, setMap] = useState<Map>();
  useLayoutEffect(() => {
    if (!element.current) return;
    const isMoving = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    const created = leafletMap(element.current, {
      attributionControl: false,
      zoomControl: false,
      trackResize: false,
      minZoom: 2,
      maxZoom: 19,
      zoomSnap: 0.25,
      // Leaflet ends an animated zoom on a timer, which fails if the map has gone by then.
      zoomAnimation: false,
      fadeAnimation: isMoving,
      inertia: isMoving,
    }).setView([0, 0], 2);
    control.scale({ imperial: false }).addTo(created);
    const observer = new ResizeObserver(() => created.invalidateSize());
    observer.observe(element.current);
    setMap(created);
    return () => {
      observer.disconnect();
      created.remove();
    };
  }, []);
  return { element, map };
}

/** Fits the map to `points`, and again when `subject` or the pane's size changes, until the user moves the map. */
export function useFitToPoints(map: Map | undefined, points: Coordinates[], subject: string) {
  const state = useRef({ points, isFitting: false, isMoved: false });
  state.current.points = points;
  const fit = useCallback(() => {
    const current = state.current;
    if (!map || !current.points.length) return;
    current.isFitting = true;
    map.fitBounds(latLngBounds(current.points.map(({ lat, lon }) => [lat, lon])), FIT_OPTIONS);
    current.isFitting = current.isMoved = false;
  }, [map]);
  const hasPoints = points.length > 0;
  useLayoutEffect(fit, [fit, subject, hasPoints]);
  useEffect(() => {
    const current = state.current;
    const events = { movestart: () => (current.isMoved = !current.isFitting), resize: () => current.isMoved || fit() };
    map?.on(events);
    return () => void map?.off(events);
  }, [map, fit]);
  return { fit, isMoved: useCallback(() => state.current.isMoved, []) };
}

interface Route {
  day: number;
  points: Coordinates[];
}

export function useRoutes(map: Map, routes: Route[]) {
  // Equal routes arrive again whenever the memory changes, so compare them as JSON.
  const json = JSON.stringify(routes);
  useEffect(() => {
    const lines = (JSON.parse(json) as Route[]).map(({ day, points }) =>
      polyline(
        points.map(({ lat, lon }) => [lat, lon]),
        { className: "map-route", dashArray: dashPattern(day), interactive: false },
      ),
    );
    const all = layerGroup(lines).addTo(map);
    return () => void all.remove();
  }, [map, json]);
}

/** Draws the base layers, and returns the last tile's error. `tiles` names the tile source, and a new one redraws. */
export function useBaseLayers(map: Map | undefined, places: Coordinates[], tiles: string | null) {
  const [error, setError] = useState<Error>();
  const json = JSON.stringify(places.map(({ lat, lon }) => ({ lat, lon })).sort((a, b) => a.lat - b.lat));
  useEffect(() => map && addGridLayer(map, JSON.parse(json) as Coordinates[]), [map, json]);
  useEffect(() => {
    setError(undefined);
    if (!map || !tiles) return;
    const layer = new StreetTileLayer(setError).setZIndex(400).addTo(map);
    return () => void layer.remove();
  }, [map, tiles]);
  return error;
}
