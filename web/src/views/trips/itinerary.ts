/** Formats a trip's dates and numbers its stops, for both the list of days and the map. */

import { formatDay } from "../../format";
import type { Trip } from "../../types";

const WEEKDAY = new Intl.DateTimeFormat("en-GB", { weekday: "long", timeZone: "UTC" });

export const formatWeekday = (date: string) =>
  `${WEEKDAY.format(new Date(date))} ${formatDay(date).replace(/ \d+$/, "")}`;

/** Formats a range of dates, without repeating a month or year that both share. */
export function formatDateRange(start: string, end: string) {
  if (start === end) return formatDay(start);
  const words = start.slice(0, 7) === end.slice(0, 7) ? 1 : start.slice(0, 4) === end.slice(0, 4) ? 2 : 3;
  return `${formatDay(start).split(" ").slice(0, words).join(" ")} to ${formatDay(end)}`;
}

export const formatDistance = (km: number) => (km < 0.995 ? `${Math.round(km * 100) * 10} m` : `${km.toFixed(1)} km`);

export const stopsOf = (trip: Trip) => trip.days.flatMap((day) => day.stops);

/** Numbers the stops across all days, so that no two pins have the same number. */
export const stopNumbers = (trip: Trip) => new Map(stopsOf(trip).map((stop, index) => [stop.place, index + 1]));
