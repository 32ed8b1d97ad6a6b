/** The buttons that start, pause and stop recording, and forget the last minutes. */

import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { formatCount, formatDuration, formatRecentTime } from "../../format";
import { useAction } from "../../data";
import { ForgetDialog } from "../../components/forget-dialog";
import { RecordingIndicator } from "../../components/recording";
import { ErrorMessage, Notes } from "../../components/states";
import type { ErasureReport, MemoryRevision, RecordingStatus } from "../../types";

const FORGET_MINUTES = 15;
const PAUSES = [
  ["15 min", "15m"],
  ["1 hour", "1h"],
  ["Until I resume", undefined],
] as const;

function describeStatus({ state, doing, last_frame, waiting, paused_until, now }: RecordingStatus) {
  const age = last_frame ? (Date.parse(now) - Date.parse(last_frame)) / 1000 : 0;
  const when =
    age < 60
      ? "under a minute ago"
      : age < 86_400
        ? `${formatDuration(age)} ago`
        : `from ${formatRecentTime(last_frame ?? "", now)}`;
  return [
    state === "paused" && !paused_until && "It stays paused until you resume.",
    doing === "idle" && "It goes on at the next key or move of the mouse.",
    doing === "locked" && "The screen is locked or asleep.",
    last_frame ? `Last frame ${when}.` : state === "off" ? "Nothing is recorded until you start it." : "No frame yet.",
    waiting > 0 && `${formatCount(waiting, "frame")} yet to be read.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function RecorderControls({ recording }: { recording: RecordingStatus }) {
  const { state, doing, notes } = recording;
  const action = useAction();
  const [since, setSince] = useState<string>();
  const [erased, setErased] = useState<ErasureReport>();
  function sendCommand(to: string, duration?: string) {
    if (action.isBusy) return;
    setErased(undefined);
    void action.run(() => callApi("POST", `/screen/${to}`, { duration }));
  }
  // Fix the start time now, or the oldest items in the preview would leave the period while the user reads it.
  const forgetRecent = () =>
    action.run(async () => {
      const { now } = await callApi<MemoryRevision>("GET", "/revision");
      setErased(undefined);
      setSince(new Date(Date.parse(now) - FORGET_MINUTES * 60_000).toISOString());
    });
  return (
    <section class="card stack switch" aria-label="The recorder" aria-busy={action.isBusy}>
      <div class="switch-row">
        <div class="heading">
          <RecordingIndicator />
          <p class="quiet">{describeStatus(recording)}</p>
        </div>
        <div class="actions">
          {state === "on" && (
            <div class="pauses" role="group" aria-label="Pause">
              <span class="quiet">Pause</span>
              {PAUSES.map(([label, duration]) => (
                <button key={label} onClick={() => sendCommand("pause", duration)}>
                  {label}
                </button>
              ))}
            </div>
          )}
          {state === "paused" && (
            <button class="primary" onClick={() => sendCommand("resume")}>
              Resume
            </button>
          )}
          <button
            key="switch"
            class={state === "off" ? "primary" : undefined}
            onClick={() => sendCommand(state === "off" ? "start" : "stop")}
          >
            {state === "off" && action.isBusy && <span class="spinner" />}
            {state === "off" ? "Start recording" : "Stop"}
          </button>
          {(state !== "off" || recording.frames > 0) && (
            <button class="danger" onClick={forgetRecent}>
              Forget the last {FORGET_MINUTES} minutes…
            </button>
          )}
        </div>
      </div>
      <ErrorMessage error={action.error} />
      {doing === "failing" && notes[0] ? <ErrorMessage error={new Error(notes[0])} /> : <Notes notes={notes} />}
      {erased && (
        <p class="success" role="status">
          Erased {erased.summary || "nothing"}.
        </p>
      )}
      {since && (
        <ForgetDialog
          selection={{ since, source: "screen" }}
          isUpToNow
          onClose={() => setSince(undefined)}
          onErased={setErased}
        />
      )}
    </section>
  );
}
