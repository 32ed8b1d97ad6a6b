import type { Map } from "leaflet";
import { useMemo, useRef, useState } from "preact/hooks";
import type { MapPin } from "../../../types";
import type { PinPlacement } from "./layout";
import { Marker } from "./marker";
import { PinSymbol } from "./symbols";

// Dragging the map from a pin ends in a click on that pin. A mouse move of this length counts as a drag.
const MIN_DRAG_PIXELS = 4;

export const offsetStyle = (placed?: PinPlacement) => ({ translate: `${placed?.dx}px ${placed?.dy}px` });

interface Props {
  map: Map;
  pin: MapPin;
  /** The stop's number, if the pin is shown as a stop. */
  number?: number;
  placed?: PinPlacement;
  isPointed: boolean;
  onOpen: (pin: MapPin) => void;
}

export function PinButton({ map, pin, number, placed, isPointed, onOpen }: Props) {
  const pressed = useRef<PointerEvent>(undefined);
  // Memoized, since there are hundreds of pins and hovering over a stop changes only two.
  return useMemo(() => {
    const state = pin.retired ? "retired" : pin.tier;
    const layer = isPointed ? 4 : number ? (pin.retired ? 3 : 2) : placed?.side ? 1 : 0;
    const isDrag = ({ x, y, detail }: MouseEvent) =>
      detail > 0 && pressed.current && Math.hypot(x - pressed.current.x, y - pressed.current.y) >= MIN_DRAG_PIXELS;
    return (
      <Marker map={map} lat={pin.lat} lon={pin.lon} layer={layer}>
        <button
          class={`pin is-${state}${number ? " is-stop" : ""}${isPointed ? " is-pointed" : ""}`}
          style={offsetStyle(placed)}
          tabIndex={number ? 0 : -1}
          onPointerDown={(event) => (pressed.current = event.pointerType === "mouse" ? event : undefined)}
          onClick={(event) => isDrag(event) || onOpen(pin)}
          onFocus={(event) =>
            event.currentTarget.matches(":focus-visible") && map.panInside([pin.lat, pin.lon], { padding: [30, 30] })
          }
        >
          <Ripple state={state} />
          <PinSymbol tier={pin.tier} isRetired={pin.retired} number={number} />
          <span class="unseen">
            {number} {pin.name}, {state}
          </span>
          <span class={`pin-label is-${placed?.side ?? "spare"}`} dir="auto" aria-hidden="true">
            {pin.retired ? <del>{pin.name}</del> : pin.name}
          </span>
        </button>
      </Marker>
    );
  }, [map, pin, number, placed, isPointed, onOpen]);
}

/** An animation that draws the eye to a pin whose state changes while the map is open. */
function Ripple({ state }: { state: string }) {
  const [first] = useState(state);
  return state === first || state === "cold" ? null : <span key={state} class="pin-ripple" />;
}
