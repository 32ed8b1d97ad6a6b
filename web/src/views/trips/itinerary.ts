/** How a trip's dates and stops are named, the same in the days and on the map. */

import { formatDay } from "../../format";
import type { Trip } from "../../types";

const WEEKDAY = new Intl.DateTimeFormat("en-GB", { weekday: "long", timeZone: "UTC" });

export const formatWeekday = (date: string) =>
  `${WEEKDAY.format(new Date(date))} ${formatDay(date).replace(/ \d+$/, "")}`;

/** What the two dates share is said once. */
export function formatDateRange(start: string, end: string) {
  if (start === end) return formatDay(start);
  const words = start.slice(0, 7) === end.slice(0, 7) ? 1 : start.slice(0, 4) === end.slice(0, 4) ? 2 : 3;
  return `${formatDay(start).split(" ").slice(0, words).join(" ")} to ${formatDay(end)}`;
}

export const formatDistance = (km: number) => (km < 0.995 ? `${Math.round(km * 100) * 10} m` : `${km.toFixed(1)} km`);

export const stopsOf = (trip: Trip) => trip.days.flatMap((day) => day.stops);

/** They run on from day to day, so that no two pins have the same. */
export const stopNumbers = (trip: Trip) => new Map(stopsOf(trip).map((stop, index) => [stop.place, index + 1]));
