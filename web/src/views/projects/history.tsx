/** A project's history: what replaced what, when, and which assistant heard it. */

import { callApi } from "../../api";
import { SourceLink } from "../../components/source-link";
import { EmptyState, ErrorMessage } from "../../components/states";
import { useAction } from "../../data";
import { formatCount, formatDateTime, isRetired } from "../../format";
import type { ProjectChange, ProjectDetails } from "../../types";

export function History({ project: { history, earlier_changes } }: { project: ProjectDetails }) {
  if (!history.length) {
    return (
      <EmptyState title="Nothing has changed yet">
        When a rule or a decision is replaced or removed, it is listed here, and assistants stop following it.
      </EmptyState>
    );
  }
  return (
    <>
      <ul class="rows is-framed">
        {history.map((change) => (
          <Change key={change.old.id} change={change} />
        ))}
      </ul>
      {earlier_changes > 0 && (
        <p class="quiet">
          {formatCount(earlier_changes, "earlier change")} can be found under <a href="/facts">Facts</a>.
        </p>
      )}
    </>
  );
}

function Change({ change: { old, new: successor, time, heard_by, chunk } }: { change: ProjectChange }) {
  const action = useAction();
  const isSameText = successor?.text === old.text;
  const what = !successor ? "Removed" : isSameText ? `Made a ${successor.attribute ?? "note"}` : "Replaced";
  function restore(event: MouseEvent) {
    // The second click of a double click may land on the next row, which has moved up.
    if (event.detail > 1) return;
    (event.currentTarget as HTMLElement).closest("main")?.focus({ preventScroll: true });
    void action.run(() => callApi("POST", `/facts/${old.id}/undo`, { keep_both: Boolean(successor) }));
  }
  return (
    <li class="is-stacked project-entry">
      <div class="value is-sentence">
        {!isSameText && (
          <SourceLink id={old.id}>
            <del>{old.text}</del>
          </SourceLink>
        )}
        {successor && (
          <SourceLink id={successor.id}>
            {isRetired(successor) ? <del>{successor.text}</del> : successor.text}
          </SourceLink>
        )}
      </div>
      <div class="standing">
        <span>
          {what} on {formatDateTime(time)} · {heard_by ? `heard by ${heard_by}` : "by you"}
        </span>
        {chunk && <SourceLink id={chunk}>Source</SourceLink>}
        {!isSameText && !(successor && isRetired(successor)) && (
          <button class="link" disabled={action.isBusy} onClick={restore}>
            {successor ? "Keep both" : "Bring it back"}
          </button>
        )}
      </div>
      <ErrorMessage error={action.error} />
    </li>
  );
}
