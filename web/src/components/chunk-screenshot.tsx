/** The screenshot that a chunk's text was read from. */

import { useState } from "preact/hooks";
import { withQuery } from "../api";
import { useApiData } from "../data";
import type { FrameDetails } from "../types";
import { PictureCloseUp, EnlargedPictureDialog, usePicture } from "./picture";
import { ErrorMessage, Spinner } from "./states";

// This many characters of any script still fit in an HTTP request line once URL-encoded.
const MAX_CHARACTERS = 1000;

export function ChunkScreenshot({ chunk, words }: { chunk: string; words: string }) {
  const loaded = useApiData<FrameDetails>(
    withQuery(`/screen/frames/${chunk}`, { words: words.slice(0, MAX_CHARACTERS) }),
  );
  const frame = loaded.data;
  const picture = usePicture(frame);
  const [isEnlarged, setEnlarged] = useState(false);
  const error = loaded.error ?? picture.error;
  const shown = frame && picture.url && picture.id === frame.id && { frame, url: picture.url, boxes: frame.boxes };
  const isLoading = !error && !shown && frame?.has_picture !== false;
  return (
    <div class="sighting">
      {shown && <PictureCloseUp {...shown} />}
      {isLoading && (
        <div class="pane close-up is-blank">
          <Spinner />
        </div>
      )}
      <ErrorMessage error={error} />
      {frame && !frame.has_picture && <p class="quiet">Its picture has expired or was erased. The text is kept.</p>}
      <div class="actions">
        {shown && <button onClick={() => setEnlarged(true)}>Show the whole screen</button>}
        {frame && (
          <a class="button" href={withQuery("/screen", { day: frame.time.slice(0, 10), frame: frame.id })}>
            Open in the timeline
          </a>
        )}
      </div>
      {shown && isEnlarged && <EnlargedPictureDialog {...shown} onClose={() => setEnlarged(false)} />}
    </div>
  );
}
