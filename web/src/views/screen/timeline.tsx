/** The viewer for one day's frames. */

import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { withQuery } from "../../api";
import { formatCount, formatDay, formatTimeWithSeconds, isWebAddress, formatRecentTime } from "../../format";
import { useThrottledApiData, useApiData } from "../../data";
import { selectOptions } from "../../components/form";
import { IconButton } from "../../components/icons";
import { SourceLink } from "../../components/source-link";
import { ChunkOrigin } from "../../components/passage";
import { EnlargedPictureDialog, Picture, usePicture } from "../../components/picture";
import { EmptyState, ErrorMessage, MessageText, Spinner, WhenLoaded } from "../../components/states";
import { useRoute } from "../../routing";
import type { ChunkDetails, Frame, FrameDetails, RecordingGap, ScreenTime } from "../../types";
import { DayPicker, AppLegend, type DayProps } from "./days";
import { Scrubber } from "./scrubber";

// A picture takes up to 300 ms to decode, so load one when scrubbing pauses, and at intervals while it goes on.
const REST_MS = 80;
const MOVING_MS = 500;
const NO_TIME: ScreenTime = { seconds: 0, apps: [], spans: [] };

const numberOf = (id: string) => Number(id.replace("frame_", ""));

export function Timeline({ day, today, gaps }: DayProps & { gaps: RecordingGap[] }) {
  const frames = useThrottledApiData<Frame[]>(withQuery("/screen/frames", { since: day, until: day }));
  const time = useThrottledApiData<ScreenTime>(withQuery("/screen/time", { since: day, until: day }));
  const dayGaps = gaps.filter((gap) => gap.start.slice(0, 10) <= day && day <= gap.end.slice(0, 10));
  const focus = time.isOutOfDate === frames.isOutOfDate ? time.data : undefined;
  return (
    <>
      <DayPicker day={day} today={today}>
        {!frames.isOutOfDate && Boolean(frames.data?.length) && (
          <span class="origin">{formatCount(frames.data?.length ?? 0, "frame")}</span>
        )}
      </DayPicker>
      <WhenLoaded loaded={frames}>
        {(all) =>
          all.length ? (
            <FrameViewer all={all} time={focus ?? NO_TIME} isToday={all[0]?.time.startsWith(today) ?? false} />
          ) : frames.isOutOfDate ? (
            <Spinner />
          ) : (
            <EmptyState title={`No frames from ${formatDay(day)}`}>
              Nothing was recorded that day, or it was erased.
            </EmptyState>
          )
        }
      </WhenLoaded>
      {dayGaps.length > 0 && (
        <section class="gaps">
          <h2>Gaps</h2>
          <p class="quiet">Recording was on at these times, and yet nothing was recorded.</p>
          <ul class="rows">
            {dayGaps.map(({ start, end, reason }) => (
              <li key={start + reason}>
                <MessageText text={reason} />
                <time class="origin">
                  {[...new Set([formatRecentTime(start, day), formatRecentTime(end, day)])].join(" to ")}
                </time>
              </li>
            ))}
          </ul>
        </section>
      )}
    </>
  );
}

/** Tracks the frame under the scrubber, and writes it to the URL after a delay. */
function useScrubbing() {
  const { values, route, linkWith } = useRoute();
  const [moved, setMoved] = useState<Frame>();
  const due = useRef<number>(null);
  const link = moved && linkWith({ day: moved.time.slice(0, 10), frame: moved.id });
  useEffect(() => {
    if (!link) return;
    due.current ??= Date.now() + MOVING_MS;
    const timer = setTimeout(
      () => {
        due.current = null;
        route(link, true);
      },
      Math.min(REST_MS, due.current - Date.now()),
    );
    return () => clearTimeout(timer);
  }, [link, route]);
  useEffect(() => {
    if (moved?.id !== values.frame) return;
    due.current = null;
    setMoved((latest) => (latest === moved ? undefined : latest)); // The scrubber may have moved on meanwhile.
  }, [moved, values.frame]);
  return { pointed: moved?.id ?? values.frame, settled: values.frame, move: setMoved };
}

function FrameViewer({ all, time, isToday }: { all: Frame[]; time: ScreenTime; isToday: boolean }) {
  const { pointed, settled, move } = useScrubbing();
  const [isLarge, setLarge] = useState(false);
  const [byId, byMonitor] = useMemo(() => {
    const monitors = new Map(all.map((other) => [other.monitor, [] as Frame[]]));
    for (const other of all) monitors.get(other.monitor)?.push(other);
    return [new Map(all.map((other) => [other.id, other])), monitors];
  }, [all]);
  /** Defaults to today's latest frame or another day's first. For an erased frame, returns the frame before it. */
  function findFrame(id?: string) {
    if (id) return byId.get(id) ?? all.findLast((other) => numberOf(other.id) < numberOf(id)) ?? all[0];
    const [busiest] = [...byMonitor.values()].sort((a, b) => b.length - a.length);
    return busiest?.at(isToday ? -1 : 0);
  }
  const [frame, wanted] = [findFrame(pointed), findFrame(settled)];
  const loaded = useApiData<FrameDetails>(wanted ? `/screen/frames/${wanted.id}` : null);
  const opened = loaded.isOutOfDate ? undefined : loaded.data;
  // The single frame is reloaded more often than the whole day, so it reports an erasure first.
  const isGone = (!loaded.isOutOfDate && loaded.error?.status === 404) || opened?.has_picture === false;
  const picture = usePicture(isGone ? undefined : wanted);
  if (!frame || !wanted) return null;
  const pictured = byId.get(picture.id ?? "");
  const shown = picture.url && pictured?.has_picture && { frame: pictured, url: picture.url };
  const isBlank = isGone || !wanted.has_picture;
  const frames = byMonitor.get(frame.monitor) ?? all;
  const index = frames.indexOf(frame);
  const moveTo = (next: number) => move(frames[Math.max(0, Math.min(next, frames.length - 1))]);
  function changeMonitor(name: string) {
    const others = byMonitor.get(name) ?? [];
    move(others.findLast((other) => Date.parse(other.time) <= Date.parse(frame?.time ?? "")) ?? others[0]);
  }
  return (
    <section class="stack viewer" aria-label="Timeline">
      <Scrubber frames={frames} time={time} place={index} onMove={moveTo} />
      {time.apps.length > 0 && <AppLegend apps={time.apps} />}
      <div class="frame">
        <div class="frame-head">
          <IconButton name="back" label="Previous frame" isAtEnd={!index} onClick={() => moveTo(index - 1)} />
          <time>{formatTimeWithSeconds(frame.time)}</time>
          <IconButton
            name="forward"
            label="Next frame"
            isAtEnd={index === frames.length - 1}
            onClick={() => moveTo(index + 1)}
          />
          <div class="heading">
            <span class="one-line" title={frame.title ?? undefined}>
              <strong>{frame.app}</strong> <bdi>{frame.title}</bdi>
            </span>
            {isWebAddress(frame.url) ? (
              <a class="one-line" href={frame.url} target="_blank" rel="noreferrer">
                {frame.url}
              </a>
            ) : (
              frame.url && <span class="one-line origin">{frame.url}</span>
            )}
          </div>
          {byMonitor.size > 1 && (
            <select aria-label="Monitor" onChange={(event) => changeMonitor(event.currentTarget.value)}>
              {selectOptions(
                Object.fromEntries([...byMonitor.keys()].sort().map((name) => [name, name])),
                frame.monitor,
              )}
            </select>
          )}
        </div>
        <div
          class="stage"
          style={{ "--ratio": String((pictured ?? wanted).width / (pictured ?? wanted).height) }}
          aria-busy={!isBlank && picture.id !== frame.id}
        >
          {shown ? (
            <button title="Enlarge" onClick={() => setLarge(true)}>
              <Picture {...shown} />
            </button>
          ) : isBlank ? (
            <EmptyState title="This frame's picture has expired or was erased">
              {Boolean(opened?.chunks.length) && "Its text is kept, and is below."}
            </EmptyState>
          ) : picture.error ? (
            <ErrorMessage error={picture.error} />
          ) : (
            <Spinner />
          )}
        </div>
      </div>
      {shown && <p class="origin">Plain grey blocks cover excluded windows and secrets.</p>}
      <FrameText chunks={loaded.data?.chunks ?? []} isWanted={isBlank} />
      {shown && isLarge && <EnlargedPictureDialog {...shown} onClose={() => setLarge(false)} />}
    </section>
  );
}

function FrameText({ chunks, isWanted }: { chunks: string[]; isWanted: boolean }) {
  const [isAsked, setAsked] = useState<boolean>();
  const isOpen = isAsked ?? isWanted;
  return (
    <details open={isOpen}>
      <summary
        onClick={(event) => {
          event.preventDefault();
          setAsked(!isOpen);
        }}
      >
        The text in this frame
      </summary>
      {!chunks.length && <p class="quiet">No text is kept from it.</p>}
      <ol class="hits">{isOpen && chunks.map((id) => <Passage key={id} id={id} />)}</ol>
    </details>
  );
}

function Passage({ id }: { id: string }) {
  const { data: chunk } = useApiData<ChunkDetails>(`/show/${id}?neighbours=0`);
  return chunk ? (
    <li>
      <SourceLink id={id}>
        <ChunkOrigin chunk={{ ...chunk, title: chunk.title === chunk.text ? null : chunk.title }} />
        <span class="snippet" dir="auto">
          {chunk.text}
        </span>
      </SourceLink>
    </li>
  ) : null;
}
