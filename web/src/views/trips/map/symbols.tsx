/** Symbols for the map, its legend and the days. Each tier has a shape and a colour, and each day a dash pattern. */

import type { Fact } from "../../../types";

const SHAPES = {
  cold: "M12 2.2a9.8 9.8 0 1 0 0 19.6 9.8 9.8 0 0 0 0-19.6z",
  warm: "M6.5 2.5h11a4 4 0 0 1 4 4v11a4 4 0 0 1-4 4h-11a4 4 0 0 1-4-4v-11a4 4 0 0 1 4-4z",
  hot: "M12-1l3.6 4.3 5.6-.5-.5 5.6L25 12l-4.3 3.6.5 5.6-5.6-.5L12 25l-3.6-4.3-5.6.5.5-5.6L-1 12l4.3-3.6-.5-5.6 5.6.5z",
};
const DASHES = ["", "7 6", "0.1 5.5", "10 5 0.1 5"];

export const dashPattern = (day: number) => DASHES[day % DASHES.length];

export function DayDash({ day }: { day: number }) {
  return (
    <svg class="dash" viewBox="0 0 24 4" aria-hidden="true">
      <path d="M2 2h20.5" stroke-dasharray={dashPattern(day)} />
    </svg>
  );
}

export function PinSymbol({ tier, isRetired, number }: { tier: Fact["tier"]; isRetired?: boolean; number?: number }) {
  return (
    <svg class={`sign is-${isRetired ? "retired" : tier}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={SHAPES[isRetired ? "cold" : tier]} />
      {isRetired && <path class="sign-stroke" d={number ? "M3 21l3.5-3.5M21 3l-3.5 3.5" : "M2 22L22 2"} />}
      {number && (
        <text x="12" y="12">
          {number}
        </text>
      )}
    </svg>
  );
}
