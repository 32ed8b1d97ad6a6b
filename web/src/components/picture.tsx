/** A frame's picture, with boxes around words. */

import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { getFile } from "../api";
import { formatDay, formatTimeWithSeconds } from "../format";
import { useMemoryState } from "../data";
import "../styles/picture.css";
import type { Frame, PixelBox } from "../types";
import { Dialog } from "./dialog";

// A word box's height in CSS pixels: from the smallest that is legible to the size of the app's own text.
const MIN_WORD_HEIGHT = 11;
const MAX_WORD_HEIGHT = 16;
const MARGIN = 16;

interface PictureState {
  id?: string;
  url?: string;
  error?: Error;
}

/** Fetches a frame's picture, since the request needs the token. The last picture stays until the next is decoded. */
export function usePicture(frame: Frame | undefined): PictureState {
  const { urgentVersion } = useMemoryState();
  const [state, setState] = useState<PictureState>({});
  const [tries, setTries] = useState(0);
  const id = frame?.has_picture ? frame.id : undefined;
  const hasFailed = useRef(false);
  hasFailed.current = Boolean(state.error);
  useEffect(() => {
    if (hasFailed.current) setTries((count) => count + 1);
  }, [urgentVersion]);
  useEffect(() => {
    if (!id) return setState({});
    const abort = new AbortController();
    async function load() {
      const url = URL.createObjectURL(await getFile(`/screen/frames/${id}/picture`, abort.signal));
      await Object.assign(new Image(), { src: url })
        .decode()
        .catch(() => undefined);
      if (abort.signal.aborted) URL.revokeObjectURL(url);
      else setState({ id, url });
    }
    load().catch((error: Error) => abort.signal.aborted || setState({ id, error }));
    return () => abort.abort();
  }, [id, tries]);
  const { url } = state;
  useEffect(() => () => void (url && URL.revokeObjectURL(url)), [url]);
  return id ? { ...state, error: state.id === id ? state.error : undefined } : {};
}

/** Merges the boxes of consecutive words on a line. */
function mergeAdjacentBoxes(boxes: PixelBox[]) {
  const runs: PixelBox[] = [];
  for (const box of boxes) {
    const last = runs.at(-1);
    const gap = last ? box.left - last.left - last.width : 0;
    if (!last || Math.abs(box.top - last.top) > box.height * 0.7 || Math.abs(gap) > Math.max(box.height, last.height))
      runs.push(box);
    else runs.splice(-1, 1, boundingBox([last, box]));
  }
  return runs;
}

function boundingBox(boxes: PixelBox[]): PixelBox {
  const [left, top] = [Math.min(...boxes.map((box) => box.left)), Math.min(...boxes.map((box) => box.top))];
  const width = Math.max(...boxes.map((box) => box.left + box.width)) - left;
  return { left, top, width, height: Math.max(...boxes.map((box) => box.top + box.height)) - top };
}

interface Props {
  frame: Frame;
  url: string;
  boxes?: PixelBox[];
}

export function Picture({ frame, url, boxes = [] }: Props) {
  const [across, down] = [(x: number) => `${(100 * x) / frame.width}%`, (y: number) => `${(100 * y) / frame.height}%`];
  return (
    <span class="picture" style={{ aspectRatio: `${frame.width} / ${frame.height}` }}>
      <img src={url} alt={`The screen at ${formatTimeWithSeconds(frame.time)}`} draggable={false} />
      {mergeAdjacentBoxes(boxes).map((box, index) => (
        <span
          key={index}
          class="box"
          style={{ left: across(box.left), top: down(box.top), width: across(box.width), height: down(box.height) }}
        />
      ))}
    </span>
  );
}

/** Returns a scale at which the boxed words are legible, and the area that fits the most of them at that scale. */
function chooseViewport(boxes: PixelBox[], width: number, height: number) {
  const word = boxes.map((box) => box.height).sort((a, b) => a - b)[boxes.length >> 1] || MAX_WORD_HEIGHT;
  const all = boundingBox(boxes);
  const scale = Math.max(
    MIN_WORD_HEIGHT / word,
    Math.min(MAX_WORD_HEIGHT / word, width / all.width, height / all.height),
  );
  const from = ({ top }: PixelBox) =>
    boxes.filter((box) => box.top > top - word && (box.top + box.height - top) * scale <= height);
  const best = boxes.map(from).reduce((most, some) => (some.length > most.length ? some : most));
  return { scale, part: boundingBox(best.length ? best : boxes) };
}

/** A scrollable picture, zoomed in on the boxed words. */
export function PictureCloseUp({ frame, url, boxes = [] }: Props) {
  const pane = useRef<HTMLDivElement>(null);
  // Equal boxes arrive again whenever the memory changes, and must not reset the user's scroll position.
  const boxesJson = JSON.stringify(boxes);
  useLayoutEffect(() => {
    const [outer, inner, boxed] = [pane.current, pane.current?.firstElementChild, JSON.parse(boxesJson) as PixelBox[]];
    if (!outer || !(inner instanceof HTMLElement)) return;
    if (!boxed.length) return void inner.style.removeProperty("width");
    const [width, height] = [outer.clientWidth - 2 * MARGIN, outer.clientHeight - 2 * MARGIN];
    const { scale: wanted, part } = chooseViewport(boxed, width, height);
    const scale = Math.max(wanted, outer.clientWidth / frame.width);
    inner.style.width = `${frame.width * scale}px`;
    const start = (at: number, size: number, room: number) =>
      at * scale - MARGIN - Math.max(0, room - size * scale) / 2;
    outer.scrollTo(start(part.left, part.width, width), start(part.top, part.height, height));
  }, [boxesJson, frame.width]);
  return (
    <div
      class={boxes.length ? "pane close-up" : "pane"}
      ref={pane}
      tabIndex={0}
      role="group"
      aria-label="The screen around these words"
    >
      <Picture frame={frame} url={url} boxes={boxes} />
    </div>
  );
}

/** The whole picture, fitted to the window or at its actual size. */
export function EnlargedPictureDialog({ onClose, ...shown }: Props & { onClose: () => void }) {
  const [isActual, setActual] = useState(false);
  const { time, width, height } = shown.frame;
  const fitting = `min(100%, (100dvh - 7.5rem) * ${width / height}, ${width}px)`;
  return (
    <Dialog
      title={`${formatDay(time)}, ${formatTimeWithSeconds(time)}`}
      isWide
      onClose={onClose}
      headerExtra={
        <button class="link" onClick={() => setActual(!isActual)}>
          {isActual ? "Fit" : "Actual size"}
        </button>
      }
    >
      <div class="pane" tabIndex={0} role="group" aria-label="The whole screen">
        <div style={{ width: isActual ? `${width}px` : fitting }}>
          <Picture {...shown} />
        </div>
      </div>
    </Dialog>
  );
}
