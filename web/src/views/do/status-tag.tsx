import { capitalize } from "../../format";
import type { TaskSummary } from "../../types";
import type { Subtask } from "./progress";

const TONES: Record<string, string | undefined> = {
  done: "is-good",
  failed: "is-bad",
  incomplete: "is-warning",
  skipped: "is-warning",
};

export function StatusTag({ status }: { status: Subtask["status"] | TaskSummary["status"] }) {
  return <span class={`tag ${TONES[status] ?? ""}`}>{capitalize(status)}</span>;
}
