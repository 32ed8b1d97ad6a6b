/** Formats times, counts and facts. A time keeps the server's UTC offset, so the app and the command line agree. */

import type { Fact, TimeRange } from "./types";

const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

export const formatDay = (time: string) => DAY.format(new Date(time.slice(0, 10))).replace("Sept", "Sep");
export const formatMonth = (time: string) => formatDay(time).replace(/^\d+ /, "");
export const formatTime = (time: string) => time.slice(11, 16);
export const formatDateTime = (time: string) =>
  formatTime(time) === "00:00" ? formatDay(time) : `${formatDay(time)}, ${formatTime(time)}`;
export const formatTimeWithSeconds = (time: string) => time.slice(11, 19);
export const addDays = (time: string, days: number) =>
  new Date(Date.parse(time.slice(0, 10)) + days * 864e5).toISOString().slice(0, 10);
export const dayBefore = (time: string) => addDays(time, -1);
/** Formats a time, with its date only if that is not today. */
export const formatRecentTime = (time: string, now: string) =>
  time.slice(0, 10) === now.slice(0, 10) ? formatTime(time) : `${formatDay(time)}, ${formatTime(time)}`;

/** Formats a duration as the server's answers do. */
export function formatDuration(seconds: number) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export function formatPeriod({ start, end }: Pick<TimeRange, "start" | "end">) {
  const isWholeDays = formatTime(start) === "00:00" && formatTime(end) === "00:00";
  const last = isWholeDays ? formatDay(dayBefore(end)) : formatDateTime(end);
  if (start < "1901") return `up to ${last}`;
  return formatDateTime(start) === last ? last : `${formatDateTime(start)} to ${last}`;
}

export const formatCount = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const capitalize = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const personName = (name: string) => (name === "user" ? "you" : name);
export const isWebAddress = (url: string | null): url is string => /^https?:\/\//i.test(url ?? "");

export function groupBy<Item>(items: Item[], keyOf: (item: Item) => string) {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups];
}

export const isCurrent = (fact: Fact) => fact.status === "current" || fact.status === "contested";
export const isRetired = (fact: Fact) => fact.status === "superseded" || fact.status === "retracted";
export const slotName = (fact: Fact) =>
  fact.subject === null ? "Note" : `${capitalize(personName(fact.subject))} › ${fact.attribute ?? ""}`;
