/** Loading, empty and failed. */

import type { ComponentChildren } from "preact";
import { useLive, type Loaded } from "../live";

/** The server's messages put commands in backticks. */
export function Prose({ text }: { text: string }) {
  return <span>{text.split("`").map((part, place) => (place % 2 ? <code key={place}>{part}</code> : part))}</span>;
}

export function Waiting({ label = "Loading" }: { label?: string }) {
  return (
    <p class="waiting" role="status">
      <span class="spinner" />
      {label}…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Failure({ error, children }: { error?: Error; children?: ComponentChildren }) {
  return error ? (
    <p class="failure" role="alert">
      <Prose text={error.message} /> {children}
    </p>
  ) : null;
}

export function Notes({ notes }: { notes: string[] }) {
  return (
    <>
      {notes.map((note) => (
        <p class="note" key={note}>
          <Prose text={note} />
        </p>
      ))}
    </>
  );
}

export function When<Data>({
  loaded,
  children,
}: {
  loaded: Loaded<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { refresh } = useLive();
  if (loaded.error) {
    return (
      <Failure error={loaded.error}>
        {loaded.error.status !== 404 && loaded.error.status !== 400 && (
          <button class="link" onClick={refresh}>
            Try again
          </button>
        )}
      </Failure>
    );
  }
  return loaded.data === undefined ? <Waiting /> : <>{children(loaded.data)}</>;
}
