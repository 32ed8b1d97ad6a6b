/** How long each app had the focus, on a day and in the week up to it. */

import { useMemo, useState } from "preact/hooks";
import { withQuery } from "../../api";
import { formatDay, addDays, formatDuration } from "../../format";
import { useThrottledApiData } from "../../data";
import { SourceLink } from "../../components/source-link";
import { EmptyState, WhenLoaded } from "../../components/states";
import { useRoute } from "../../routing";
import type { AppTime, ScreenTime } from "../../types";
import { appColours, DayPicker, AppLegend, utcOffsetAt, type DayProps } from "./days";

const WEEK = 7;
const WEEKDAY = new Intl.DateTimeFormat("en-GB", { weekday: "short", timeZone: "UTC" });

export function TimeByApp({ day, today }: DayProps) {
  const [isOfWeek, setOfWeek] = useState(false);
  // Weeks are counted back from today, so that the columns stay put while the user steps through their days.
  const last = addDays(today, -WEEK * Math.floor((Date.parse(today) - Date.parse(day)) / 864e5 / WEEK));
  const first = addDays(last, 1 - WEEK);
  const week = useThrottledApiData<ScreenTime>(withQuery("/screen/time", { since: first, until: last }));
  const singleDay = useThrottledApiData<ScreenTime>(withQuery("/screen/time", { since: day, until: day }));
  const listed = isOfWeek ? week : singleDay;
  const colourOf = appColours(week.data?.apps ?? []);
  return (
    <>
      <DayPicker day={day} today={today} />
      <WhenLoaded loaded={week}>
        {(time) => (
          <WeekChart time={time} first={first} day={isOfWeek ? undefined : day} onPick={() => setOfWeek(false)} />
        )}
      </WhenLoaded>
      <WhenLoaded loaded={listed}>
        {({ seconds, apps }) => (
          <section class="stack" aria-busy={listed.isOutOfDate}>
            <div class="between">
              <h2>
                {isOfWeek ? `${formatDay(first)} to ${formatDay(last)}` : formatDay(day)}
                {apps.length > 0 && `: ${formatDuration(seconds)}`}
              </h2>
              <button class="link" onClick={() => setOfWeek(!isOfWeek)}>
                {isOfWeek ? "One day" : `All ${WEEK} days`}
              </button>
            </div>
            <ul class="rows is-framed apps">
              {apps.map((app) => (
                <AppRow
                  key={app.app}
                  app={app}
                  share={app.seconds / (apps[0]?.seconds || 1)}
                  colour={colourOf(app.app)}
                />
              ))}
            </ul>
            {!apps.length && <EmptyState title="No time was recorded" />}
          </section>
        )}
      </WhenLoaded>
    </>
  );
}

function AppRow({ app: { app, seconds, windows }, share, colour }: { app: AppTime; share: number; colour: string }) {
  const rest = seconds - windows.reduce((sum, window) => sum + window.seconds, 0);
  return (
    <li class="is-stacked">
      <details>
        <summary>
          <span class="one-line">{app}</span>
          <span class="bar" aria-hidden="true">
            <span style={{ width: `${100 * share}%`, background: colour }} />
          </span>
          <span class="length">{formatDuration(seconds)}</span>
        </summary>
        <ul class="windows">
          {windows.map(({ title, chunk, seconds }) => (
            <li key={chunk} class="between">
              <SourceLink id={chunk} class="one-line">
                <bdi>{title ?? "No title"}</bdi>
              </SourceLink>
              <span class="length">{formatDuration(seconds)}</span>
            </li>
          ))}
          {rest >= 1 && (
            <li class="between">
              <span class="quiet">Other windows</span>
              <span class="length">{formatDuration(rest)}</span>
            </li>
          )}
        </ul>
      </details>
    </li>
  );
}

/** Returns the seconds per app for each day from `first`. A span that crosses midnight is split. */
function byDay({ spans }: ScreenTime, first: string) {
  const days = Array.from({ length: WEEK }, () => new Map<string, number>());
  const since = (time: string) => (Date.parse(time) + utcOffsetAt(time) - Date.parse(first)) / 1000;
  for (const { start, end, app } of spans) {
    const from = since(start);
    const to = from + (Date.parse(end) - Date.parse(start)) / 1000;
    days.forEach((apps, index) => {
      const seconds = Math.min(to, (index + 1) * 86_400) - Math.max(from, index * 86_400);
      if (seconds > 0) apps.set(app, (apps.get(app) ?? 0) + seconds);
    });
  }
  return days.map((apps, index) => ({
    date: addDays(first, index),
    apps,
    total: [...apps.values()].reduce((sum, seconds) => sum + seconds, 0),
  }));
}

interface WeekProps {
  time: ScreenTime;
  first: string;
  day?: string;
  onPick: () => void;
}

function WeekChart({ time, first, day, onPick }: WeekProps) {
  const { route, linkWith } = useRoute();
  const days = useMemo(() => byDay(time, first), [time, first]);
  const maxTotal = Math.max(1, ...days.map(({ total }) => total));
  const colourOf = appColours(time.apps);
  return (
    <div class="card stack">
      <div class="week" role="group" aria-label="Time by day">
        {days.map(({ date, apps, total }) => (
          <button
            key={date}
            aria-pressed={date === day}
            title={formatDay(date)}
            onClick={() => {
              onPick();
              route(linkWith({ day: date }), true);
            }}
          >
            <small class="total">{total > 0 && formatDuration(total)}</small>
            <span class="column" style={{ "--share": String(total / maxTotal) }}>
              {time.apps.map(
                ({ app }) =>
                  apps.has(app) && (
                    <span key={app} style={{ flexGrow: String(apps.get(app)), background: colourOf(app) }} />
                  ),
              )}
            </span>
            <small>
              {WEEKDAY.format(new Date(date))} <span>{Number(date.slice(8))}</span>
            </small>
          </button>
        ))}
      </div>
      {time.apps.length > 0 && <AppLegend apps={time.apps} />}
    </div>
  );
}
