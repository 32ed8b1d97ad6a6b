/** A slider over a day's frames, on a strip that shows which app had the focus. */

import { useMemo, useState } from "preact/hooks";
import { formatTimeWithSeconds } from "../../format";
import type { Frame, ScreenTime } from "../../types";
import { appColours, utcOffsetAt } from "./days";

const MINUTE = 60_000;
const TICK_MINUTES = [1, 2, 5, 10, 15, 30, 60, 120, 180, 240];
const MAX_TICKS = 6;
// About one column per pixel. A day can have thousands of spans.
const COLUMNS = 1000;
const LARGE_STEP = 20;

/** Returns the index of the last time that is not after `wanted`, or 0. */
const indexAt = (times: number[], wanted: number) =>
  Math.max(
    0,
    times.findLastIndex((time) => time <= wanted),
  );

function layOutDay(frames: Frame[], { spans, apps }: ScreenTime) {
  const times = frames.map((frame) => Date.parse(frame.time));
  const stretches = spans.map(({ start, end, app }) => ({ from: Date.parse(start), to: Date.parse(end), app }));
  const first = Math.min(times[0] ?? 0, stretches[0]?.from ?? Infinity);
  const last = Math.max(times.at(-1) ?? 0, stretches.at(-1)?.to ?? 0, first + 1);
  const step = MINUTE * (TICK_MINUTES.find((minutes) => last - first <= minutes * MINUTE * (MAX_TICKS - 1)) ?? 360);
  const start = first - ((first + utcOffsetAt(frames[0]?.time ?? "")) % step);
  const steps = Math.ceil((last - start) / step);
  const share = (time: number) => (time - start) / (steps * step);
  const column = (time: number) => Math.floor(share(time) * COLUMNS);
  const colourOf = appColours(apps);
  const paths = new Map<string, string>();
  let drawn = 0;
  for (const { from, to, app } of stretches) {
    const [left, right] = [Math.max(column(from), drawn), Math.max(column(to), column(from) + 1)];
    if (right > left) paths.set(colourOf(app), `${paths.get(colourOf(app)) ?? ""}M${left} 0H${right}v7H${left}z`);
    drawn = Math.max(drawn, right);
  }
  const marks = [...new Set(times.map(column))].map((left) => `M${left} 8v2`).join("");
  const clockAt = (time: number) =>
    new Date(time + utcOffsetAt(frames[indexAt(times, time)]?.time ?? "")).toISOString().slice(11, 16);
  /**
   * Returns the last frame before `time`, since a still screen gives no new frame. In idle time, returns the nearest.
   */
  function frameAt(time: number) {
    const before = indexAt(times, time);
    const [past, coming] = [time - (times[before] ?? 0), (times[before + 1] ?? Infinity) - time];
    const hasFocusSpan = stretches.some(({ from, to }) => from <= time && time < to);
    return !hasFocusSpan && coming < past ? before + 1 : before;
  }
  const ticks = Array.from({ length: steps + 1 }, (_, place) => clockAt(start + place * step));
  const timeAt = (part: number) => start + part * steps * step;
  return { times, share, timeAt, clockAt, frameAt, paths: [...paths], marks, ticks };
}

interface Props {
  frames: Frame[];
  time: ScreenTime;
  place: number;
  onMove: (place: number) => void;
}

export function Scrubber({ frames, time, place, onMove }: Props) {
  const day = useMemo(() => layOutDay(frames, time), [frames, time]);
  const [pointed, setPointed] = useState<number>();
  const frame = frames[place];

  function point({ currentTarget, clientX, pointerId }: PointerEvent) {
    const track = currentTarget as HTMLElement;
    const box = track.getBoundingClientRect();
    const part = Math.max(0, Math.min((clientX - box.left) / box.width, 1));
    setPointed(part);
    if (track.hasPointerCapture(pointerId)) onMove(day.frameAt(day.timeAt(part)));
  }

  function onKeyDown(event: KeyboardEvent) {
    const stride = event.shiftKey ? LARGE_STEP : 1;
    const steps = {
      ArrowLeft: -stride,
      ArrowDown: -stride,
      ArrowRight: stride,
      ArrowUp: stride,
      PageDown: -LARGE_STEP,
      PageUp: LARGE_STEP,
    };
    const step = { ...steps, Home: -frames.length, End: frames.length }[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    onMove(place + step);
  }

  return (
    <div class="scrubber">
      <div
        class="track"
        tabIndex={0}
        role="slider"
        aria-label="Frames of the day. Arrows step, and with Shift they leap"
        aria-valuemin={1}
        aria-valuemax={frames.length}
        aria-valuenow={place + 1}
        aria-valuetext={frame && [formatTimeWithSeconds(frame.time), frame.app, frame.title].filter(Boolean).join(", ")}
        onKeyDown={onKeyDown}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          point(event);
        }}
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        <svg viewBox={`0 0 ${COLUMNS} 10`} preserveAspectRatio="none" aria-hidden="true">
          <rect width={COLUMNS} height="7" />
          {day.paths.map(([colour, path]) => (
            <path key={colour} d={path} style={{ fill: colour }} />
          ))}
          <path class="marks" d={day.marks} />
        </svg>
        {pointed !== undefined && (
          <span class="pointed" style={{ left: `${100 * pointed}%`, translate: `${-100 * pointed}%` }}>
            {day.clockAt(day.timeAt(pointed))}
          </span>
        )}
        <span class="thumb" style={{ left: `${100 * day.share(day.times[place] ?? 0)}%` }} />
      </div>
      <div class="hours" aria-hidden="true">
        {day.ticks.map((tick, place) => (
          <span key={place}>{tick}</span>
        ))}
      </div>
    </div>
  );
}
