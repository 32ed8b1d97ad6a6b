import { divIcon, marker, type Map } from "leaflet";
import { createPortal, type ComponentChildren } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Coordinates } from "../../../types";

interface Props extends Coordinates {
  map: Map;
  /** A marker with a higher layer is drawn on top. */
  layer: number;
  children: ComponentChildren;
}

// Leaflet stacks markers by their pixel row, and no view has this many rows.
const ROWS = 10_000;

/** Leaflet only moves an empty element, and Preact fills it. So no stored text reaches Leaflet, which takes HTML. */
export function Marker({ map, lat, lon, layer, children }: Props) {
  const [element, leafletMarker] = useMemo(() => {
    const html = document.createElement("div");
    const icon = divIcon({ html, className: "", iconSize: [0, 0] });
    return [html, marker([0, 0], { icon, interactive: false, keyboard: false })] as const;
  }, []);
  useLayoutEffect(
    () => void leafletMarker.setLatLng([lat, lon]).setZIndexOffset(layer * ROWS),
    [leafletMarker, lat, lon, layer],
  );
  useLayoutEffect(() => {
    leafletMarker.addTo(map);
    return () => void leafletMarker.remove();
  }, [leafletMarker, map]);
  return createPortal(children, element);
}
