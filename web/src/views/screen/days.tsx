/** The day picker and the apps' colours, which the timeline and the time chart share. */

import type { ComponentChildren } from "preact";
import { addDays } from "../../format";
import { IconButton } from "../../components/icons";
import { useRoute } from "../../routing";
import type { AppTime } from "../../types";

const COLOURS = 8;
const MAX_COLOURED = 6;
const OTHER = "var(--edge)";

export interface DayProps {
  day: string;
  today: string;
}

export function DayPicker({ day, today, children }: DayProps & { children?: ComponentChildren }) {
  const { route, linkWith } = useRoute();
  const go = (to: string) => route(linkWith({ day: to, frame: null }), true);
  return (
    <div class="days">
      <IconButton name="back" label="Previous day" onClick={() => go(addDays(day, -1))} />
      <input
        type="date"
        aria-label="Day"
        value={day}
        max={today}
        onChange={({ currentTarget: { value } }) => value > "1971" && value.length === 10 && go(value)}
      />
      <IconButton name="forward" label="Next day" isAtEnd={day >= today} onClick={() => go(addDays(day, 1))} />
      {day !== today && (
        <button class="link" onClick={() => go(today)}>
          Today
        </button>
      )}
      {children}
    </div>
  );
}

/** Colours apps by a hash of their names, so a colour is stable across days unless a busier app has taken it. */
export function appColours(apps: AppTime[]) {
  const taken = new Map<string, number>();
  for (const { app } of apps.slice(0, MAX_COLOURED)) {
    let colour = Array.from(app).reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 1009, 0) % COLOURS;
    while ([...taken.values()].includes(colour)) colour = (colour + 1) % COLOURS;
    taken.set(app, colour);
  }
  return (app: string) => (taken.has(app) ? `var(--app-${taken.get(app)})` : OTHER);
}

export function AppLegend({ apps }: { apps: AppTime[] }) {
  const colourOf = appColours(apps);
  return (
    <ul class="legend" aria-label="Apps">
      {apps.slice(0, MAX_COLOURED + 1).map(({ app }, index) => (
        <li key={app}>
          <span class="swatch" style={{ background: colourOf(app) }} />
          {index === MAX_COLOURED && apps.length > index + 1 ? "Others" : app}
        </li>
      ))}
    </ul>
  );
}

/** Returns the UTC offset of an ISO 8601 time, in milliseconds. */
export const utcOffsetAt = (time: string) =>
  Math.round((Date.parse(`${time.slice(0, 19)}Z`) - Date.parse(time)) / 60_000) * 60_000;
