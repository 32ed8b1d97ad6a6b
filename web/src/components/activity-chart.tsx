/** A histogram of chunks over time. Dragging across it, or Shift with the arrow keys and then Enter, picks a period. */

import { useState } from "preact/hooks";
import { formatCount, formatDay, dayBefore, formatDateTime, formatMonth, formatPeriod } from "../format";
import type { ActivityHistogram, HistogramBar } from "../types";

interface Props {
  activity: ActivityHistogram;
  since?: string;
  until?: string;
  onPick: (since: string, until: string) => void;
}

export function ActivityChart({ activity: { bars, unit }, since, until, onPick }: Props) {
  const [cursor, setCursor] = useState<number>();
  const [anchor, setAnchor] = useState<number>();
  const maxCount = Math.max(1, ...bars.map((bar) => bar.count));
  const bounded = (index: number) => Math.max(0, Math.min(index, bars.length - 1));
  const [from, to] = [Math.min(anchor ?? cursor ?? -1, cursor ?? -1), Math.max(anchor ?? -1, cursor ?? -1)];
  const selectedBars = bars.slice(Math.max(from, 0), to + 1);
  const [first, last] = [selectedBars[0], selectedBars.at(-1)];
  const tick = (bar?: HistogramBar) =>
    bar &&
    {
      hour: formatDateTime,
      day: formatDay,
      week: formatDay,
      month: formatMonth,
      year: (time: string) => time.slice(0, 4),
    }[unit](bar.start);
  // `since` and `until` are dates, or times on the same clock as the bars, so they compare as strings.
  const isPicked = (bar: HistogramBar) =>
    (!since || bar.end > (since.length > 10 ? since : `${since}T00:01`)) &&
    (!until || bar.start < (until.length > 10 ? until : `${until}U`));

  function barIndexAt({ currentTarget, clientX }: PointerEvent) {
    const box = (currentTarget as HTMLElement).getBoundingClientRect();
    return bounded(Math.floor(((clientX - box.left) / box.width) * bars.length));
  }

  function pick() {
    setAnchor(undefined);
    setCursor(undefined);
    if (!first || !last) return;
    if (unit === "hour") onPick(first.start, last.end);
    else onPick(first.start.slice(0, 10), dayBefore(last.end));
  }

  function onKeyDown(event: KeyboardEvent) {
    const here = cursor ?? bars.length - 1;
    const next = { ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: bars.length }[event.key];
    if (next === undefined && event.key !== "Enter") return;
    event.preventDefault();
    if (next === undefined) return pick();
    setAnchor(event.shiftKey ? (anchor ?? here) : undefined);
    setCursor(bounded(next));
  }

  const total = (counted: HistogramBar[]) =>
    formatCount(
      counted.reduce((sum, bar) => sum + bar.count, 0),
      "passage",
    );
  const caption =
    first && last ? `${formatPeriod({ start: first.start, end: last.end })}: ${total(selectedBars)}` : undefined;
  return (
    <figure class="chart">
      <figcaption>
        <span>{caption ?? `${total(bars.filter(isPicked))}, by ${unit}`}</span>
        <span class="hint">Drag to pick a period</span>
      </figcaption>
      <div
        class="bars"
        tabIndex={0}
        role="slider"
        aria-label="Activity over time. Arrows move, Shift extends, Enter picks the period"
        aria-valuemin={0}
        aria-valuemax={bars.length - 1}
        aria-valuenow={cursor ?? bars.length - 1}
        aria-valuetext={caption ?? total(bars)}
        onKeyDown={onKeyDown}
        onBlur={() => setCursor(undefined)}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          setAnchor(barIndexAt(event));
          setCursor(barIndexAt(event));
        }}
        onPointerMove={(event) => setCursor(barIndexAt(event))}
        onPointerUp={pick}
        onPointerCancel={() => setAnchor(undefined)}
        onPointerLeave={() => setCursor(undefined)}
      >
        {bars.map((bar, index) => {
          const isSelected = index >= from && index <= to;
          const isHighlighted = anchor === undefined ? isPicked(bar) : isSelected;
          const isBanded = isSelected || (anchor === undefined && isHighlighted && Boolean(since ?? until));
          return (
            <div key={bar.start} class={`${isHighlighted ? "is-lit" : ""} ${isBanded ? "is-banded" : ""}`}>
              {/* A square-root scale, so that one large import does not flatten the other bars. */}
              {bar.count > 0 && <span style={{ height: `${Math.max(4, 100 * Math.sqrt(bar.count / maxCount))}%` }} />}
            </div>
          );
        })}
      </div>
      <div class="ticks" aria-hidden="true">
        <span>{tick(bars[0])}</span>
        <span>{bars.length > 4 && tick(bars[Math.floor(bars.length / 2)])}</span>
        <span>{bars.length > 1 && tick(bars.at(-1))}</span>
      </div>
    </figure>
  );
}
