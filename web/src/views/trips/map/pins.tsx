/** The map's pins, with labels wherever there is room. */

import type { Map as Leaflet } from "leaflet";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Icon } from "../../../components/icons";
import type { MapPin, NamedLocation } from "../../../types";
import { useRoutes } from "./leaflet-hooks";
import { arrangePins } from "./layout";
import { Marker } from "./marker";
import { PinButton, offsetStyle } from "./pin";

// Keep these sizes equal to those of the labels in map.css.
const [WIDEST_LABEL, LABEL_PADDING] = [180, 6];
const RADII = { stop: 13, hot: 8, warm: 6, cold: 5 };
const TIERS = ["hot", "warm", "cold"];

interface Props {
  map: Leaflet;
  pins: MapPin[];
  bases: NamedLocation[];
  routes: { day: number; points: NamedLocation[] }[];
  /** The number of each place that is shown as a stop. */
  numbers: Map<string, number>;
  pointed?: string;
  onOpen: (pin: MapPin) => void;
}

function labelMeasurer(element: HTMLElement) {
  const context = document.createElement("canvas").getContext("2d");
  const family = getComputedStyle(element).fontFamily;
  return (text: string, isStop: boolean) => {
    if (context) context.font = `${isStop ? "600 12px" : "400 11px"} ${family}`;
    return Math.min(WIDEST_LABEL, (context?.measureText(text).width ?? WIDEST_LABEL) + LABEL_PADDING);
  };
}

/** Returns the areas that the map's buttons, scale and credit cover. */
function controlBoxes(container: HTMLElement) {
  const { x, y } = container.getBoundingClientRect();
  const covers = container.parentElement?.querySelectorAll(".map-controls, .leaflet-control, .credit") ?? [];
  return Array.from(covers, (cover) => {
    const { left, top, right, bottom } = cover.getBoundingClientRect();
    return { left: left - x, top: top - y, right: right - x, bottom: bottom - y };
  });
}

export function PinLayer({ map, pins, bases, routes, numbers, pointed, onOpen }: Props) {
  const [view, setView] = useState({ map });
  useEffect(() => {
    const follow = () => setView({ map });
    follow();
    map.on("moveend", follow);
    return () => void map.off("moveend", follow);
  }, [map]);
  const ranked = useMemo(() => {
    const measure = labelMeasurer(map.getContainer());
    const labelPriority = (pin: MapPin) =>
      (numbers.has(pin.place) ? (pin.retired ? 0 : 10) : pin.group === "station" ? 20 : 30) +
      TIERS.indexOf(pin.tier) * 2 +
      (pin.group === "sight" ? 0 : 1);
    return pins
      .toSorted((a, b) => labelPriority(a) - labelPriority(b))
      .map((pin) => ({ pin, width: measure(pin.name, numbers.has(pin.place)) }));
  }, [map, pins, numbers]);
  const placed = useMemo(() => {
    const at = ({ lat, lon }: NamedLocation) => view.map.latLngToContainerPoint([lat, lon]);
    const wanted = ranked.map(({ pin, width }) => {
      const isStop = numbers.has(pin.place);
      return {
        ...at(pin),
        width,
        isStop,
        radius: RADII[isStop ? "stop" : pin.tier],
        mustBeNamed: isStop && pin.retired,
      };
    });
    const baseSpecs = bases.map((base) => ({
      ...at(base),
      width: Infinity,
      isStop: true,
      radius: RADII.stop,
      mustBeNamed: false,
    }));
    const { x, y } = view.map.getSize();
    return arrangePins([...wanted, ...baseSpecs], x, y, controlBoxes(view.map.getContainer()));
  }, [view, ranked, numbers, bases]);
  // A route goes to where a pin is drawn, which may be offset from its true position.
  const drawn = [...ranked.map(({ pin }) => pin), ...bases];
  function shifted(location: NamedLocation) {
    const { dx = 0, dy = 0 } =
      placed[
        drawn.findLastIndex(
          (other) => other === location || (other.place === location.place && numbers.has(other.place ?? "")),
        )
      ] ?? {};
    const { lat, lng } = map.unproject(map.project([location.lat, location.lon]).add([dx, dy]));
    return { lat, lon: lng };
  }
  useRoutes(
    map,
    routes.map(({ day, points }) => ({ day, points: points.map(shifted) })),
  );
  // Tab follows the order in which pins were mounted, so a new set of stops needs new keys to remount them all.
  const stopOrderKey = [...numbers.keys()].join();
  const inOrder = ranked
    .map(({ pin }, place) => ({ pin, place, number: numbers.get(pin.place) }))
    .sort((a, b) => (a.number ?? Infinity) - (b.number ?? Infinity) || a.pin.place.localeCompare(b.pin.place));
  return (
    <>
      {inOrder.map(({ pin, place, number }) => (
        <PinButton
          key={number ? `${pin.place} ${stopOrderKey}` : pin.place}
          map={map}
          pin={pin}
          number={number}
          placed={placed[place]}
          isPointed={pin.place === pointed}
          onOpen={onOpen}
        />
      ))}
      {bases.map((base, place) => (
        <Marker key={place} map={map} {...base} layer={2}>
          <span
            class="pin is-base"
            style={offsetStyle(placed[ranked.length + place])}
            role="img"
            aria-label={`Base: ${base.name}`}
            title={`Base: ${base.name}`}
          >
            <Icon name="base" />
          </span>
        </Marker>
      ))}
    </>
  );
}
