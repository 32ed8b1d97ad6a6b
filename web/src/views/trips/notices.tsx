/** Notices of changes to the facts that a trip rests on, with the old and new values. */

import { formatCount, formatDay } from "../../format";
import { PublicationInfo } from "../../components/fact";
import { Icon } from "../../components/icons";
import { SourceLink } from "../../components/source-link";
import { MessageText } from "../../components/states";
import type { Fact, Trip, TripNotice } from "../../types";
import type { TripEditor } from "./editor";
import { stopsOf } from "./itinerary";

const MAX_UNFOLDED = 3;

export function Notices({ trip, editor }: { trip: Trip; editor: TripEditor }) {
  if (!trip.notices.length) return null;
  const broken = stopsOf(trip).filter((stop) => stop.flag?.problem);
  const canDismiss = trip.notices.some((notice) => !broken.some((stop) => stop.place === notice.place));
  const list = (notices: TripNotice[]) => (
    <ul>
      {notices.map((notice, index) => (
        <li key={index}>
          <p dir="auto">
            <MessageText text={notice.text} />
          </p>
          <NoticeDiff notice={notice} />
        </li>
      ))}
    </ul>
  );
  const rest = trip.notices.slice(MAX_UNFOLDED);
  return (
    <section class="notices" aria-label="Notices">
      <div class="notices-head">
        <Icon name="warning" />
        <div role="status">
          <h2>{formatCount(trip.notices.length, "change")} under this trip</h2>
        </div>
        {canDismiss && (
          <button
            class="link"
            disabled={editor.isBusy}
            onClick={() =>
              editor.edit("dismiss", undefined, {
                text: broken.length ? "Dismissed. A stop that no longer works keeps its notice." : "Dismissed.",
              })
            }
          >
            Dismiss
          </button>
        )}
      </div>
      {list(trip.notices.slice(0, MAX_UNFOLDED))}
      {rest.length > 0 && (
        <details>
          <summary>And {rest.length} more</summary>
          {list(rest)}
        </details>
      )}
      {broken.length > 0 && (
        <div class="actions">
          <button
            disabled={editor.isBusy}
            onClick={() => editor.edit("repair", undefined, { text: "The plan is repaired." })}
          >
            {broken.length === 1
              ? "Repair the stop that no longer works"
              : `Repair the ${broken.length} stops that no longer work`}
          </button>
        </div>
      )}
    </section>
  );
}

export function NoticeDiff({ notice: { old, new: next, before, after } }: { notice: TripNotice }) {
  if (!before && !after) return null;
  const label = (word: string, fact: Fact | null, date?: string) =>
    fact && date ? (
      <SourceLink id={fact.id}>
        {word} · {formatDay(date)}
      </SourceLink>
    ) : (
      <span>{word}</span>
    );
  return (
    <div class="change">
      {before && (
        <div class="is-old">
          {label("Before", old, old?.confirmed)}
          <del dir="auto">{before}</del>
        </div>
      )}
      {after && (
        <div>
          {label("Now", next, next?.confirmed)}
          <ins dir="auto">{after}</ins>
        </div>
      )}
      {next?.published && <PublicationInfo fact={next} />}
    </div>
  );
}
