/** Components for the loading, empty and error states. */

import type { ComponentChildren } from "preact";
import { useMemoryState, type ApiData } from "../data";

/** A message from the server, with the commands that it has in backticks shown as code. */
export function MessageText({ text }: { text: string }) {
  return <span>{text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</span>;
}

export function Spinner({ label = "Loading" }: { label?: string }) {
  return (
    <p class="waiting" role="status">
      <span class="spinner" />
      {label}…
    </p>
  );
}

export function EmptyState({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function ErrorMessage({ error, children }: { error?: Error; children?: ComponentChildren }) {
  return error ? (
    <p class="failure" role="alert">
      <MessageText text={error.message} /> {children}
    </p>
  ) : null;
}

export function Notes({ notes }: { notes: string[] }) {
  return (
    <>
      {notes.map((note) => (
        <p class="note" key={note}>
          <MessageText text={note} />
        </p>
      ))}
    </>
  );
}

export function WhenLoaded<Data>({
  loaded,
  children,
}: {
  loaded: ApiData<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { refresh } = useMemoryState();
  if (loaded.error) {
    return (
      <ErrorMessage error={loaded.error}>
        {loaded.error.status !== 404 && loaded.error.status !== 400 && (
          <button class="link" onClick={refresh}>
            Try again
          </button>
        )}
      </ErrorMessage>
    );
  }
  return loaded.data === undefined ? <Spinner /> : <>{children(loaded.data)}</>;
}
