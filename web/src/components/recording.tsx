/** An icon and a label that show whether the screen is being recorded. */

import { formatRecentTime } from "../format";
import { useMemoryState } from "../data";
import type { RecordingStatus } from "../types";
import { Icon, type IconName } from "./icons";

function describeRecording({ state, doing, paused_until, notes, now }: RecordingStatus): [IconName, string] {
  if (state === "off") return ["off", "Recording is off"];
  if (state === "paused")
    return ["paused", `Recording is paused${paused_until ? ` until ${formatRecentTime(paused_until, now)}` : ""}`];
  if (doing === "recording") return ["on", "Recording"];
  if (doing === "failing") return ["warning", "Recording is failing"];
  if (doing) return ["resting", "Recording is on, and resting"];
  // A recorder has a few seconds to begin before the server notes that there is none.
  return notes.length ? ["warning", "On, but nothing is recording"] : ["on", "Recording is starting"];
}

export function RecordingIndicator({ isExample }: { isExample?: boolean }) {
  const { recording } = useMemoryState();
  if (recording === undefined) return null;
  const unknown: [IconName, string] = isExample
    ? ["screen", "The example records nothing"]
    : ["warning", "Recording may be on or off"];
  const [icon, label] = recording ? describeRecording(recording) : unknown;
  return (
    <span class={`indicator is-${icon}`}>
      <Icon name={icon} />
      {isExample && recording ? `Your own memory: ${label.toLowerCase()}` : label}
    </span>
  );
}
