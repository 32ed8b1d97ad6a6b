/** Positions pins and their labels, in pixels, so that they do not overlap. */

export interface PinSpec {
  x: number;
  y: number;
  radius: number;
  /** The width of the pin's label. */
  width: number;
  /** A stop is moved aside rather than hidden, and no label may cover it. */
  isStop: boolean;
  /** The pin gets its label even if there is no room. */
  mustBeNamed: boolean;
}

export type Side = "right" | "left" | "above" | "below";

export interface PinPlacement {
  dx: number;
  dy: number;
  side?: Side;
}

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

const LINE_HEIGHT = 16;
const GAP = 2;
const SPREADING_ROUNDS = 12;
// With labels any denser than this, the stops are hard to find among them.
const PIXELS_PER_MINOR_LABEL = 14_000;

const overlap = (a: Box, b: Box) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const boundingBox = ({ x, y, radius }: PinSpec): Box => ({
  left: x - radius,
  top: y - radius,
  right: x + radius,
  bottom: y + radius,
});

function spreadApart(stops: PinSpec[]) {
  for (let round = 0; round < SPREADING_ROUNDS; round++) {
    stops.forEach((a, index) => {
      for (const b of stops.slice(index + 1)) {
        const shortfall = a.radius + b.radius - Math.hypot(b.x - a.x, b.y - a.y);
        if (shortfall <= 0) continue;
        const angle = Math.atan2(b.y - a.y, b.x - a.x);
        const [dx, dy] = [(Math.cos(angle) * shortfall) / 2, (Math.sin(angle) * shortfall) / 2];
        [a.x, a.y, b.x, b.y] = [a.x - dx, a.y - dy, b.x + dx, b.y + dy];
      }
    });
  }
}

function labelBoxes({ x, y, radius, width }: PinSpec): [Side, Box][] {
  const box = (left: number, top: number) => ({ left, top, right: left + width, bottom: top + LINE_HEIGHT });
  return [
    ["right", box(x + radius + GAP, y - LINE_HEIGHT / 2)],
    ["left", box(x - radius - GAP - width, y - LINE_HEIGHT / 2)],
    ["above", box(x - width / 2, y - radius - LINE_HEIGHT)],
    ["below", box(x - width / 2, y + radius)],
  ];
}

/** Places the pins. Earlier pins get labels first. `covered` lists the areas that controls cover. */
export function arrangePins(wanted: PinSpec[], width: number, height: number, covered: Box[]): PinPlacement[] {
  const moved = wanted.map((pin) => ({ ...pin }));
  const view = { left: 0, top: 0, right: width, bottom: height };
  const isInside = (box: Box) => box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height;
  const stops = moved.filter((pin) => pin.isStop && overlap(boundingBox(pin), view));
  spreadApart(stops);
  const taken = [...covered, ...stops.map(boundingBox)];
  const minorPins = moved.filter((pin) => !pin.isStop).map(boundingBox);
  let labelsLeft = (width * height) / PIXELS_PER_MINOR_LABEL;
  return moved.map((pin, index) => {
    const placed = { dx: pin.x - (wanted[index]?.x ?? 0), dy: pin.y - (wanted[index]?.y ?? 0) };
    const pinBox = boundingBox(pin);
    if (!overlap(pinBox, view) || (!pin.isStop && (labelsLeft < 1 || taken.some((box) => overlap(box, pinBox)))))
      return placed;
    const inside = labelBoxes(pin).filter(([, box]) => isInside(box));
    const hits = ([, box]: [Side, Box], others: Box[]) => others.filter((other) => overlap(box, other)).length;
    const [best] = inside.sort((a, b) => hits(a, taken) - hits(b, taken) || hits(a, minorPins) - hits(b, minorPins));
    const hasRoom = best && !hits(best, taken) && (pin.isStop || !hits(best, minorPins));
    const chosen = hasRoom || pin.mustBeNamed ? best : undefined;
    if (!chosen) return placed;
    taken.push(chosen[1]);
    if (!pin.isStop) labelsLeft -= 1;
    return { ...placed, side: chosen[0] };
  });
}
