/** The drop zone for files, the import queue, and the result of each import. */

import { useEffect, useState } from "preact/hooks";
import { withQuery, callApi, ApiError, postStream } from "../api";
import { formatCount } from "../format";
import { useAction, useMemoryState } from "../data";
import type { AddReport, FolderSelection, PossibleFileVersions, ImportStream, Progress } from "../types";
import { LearntFacts } from "./fact";
import { Icon } from "./icons";
import { ErrorMessage, Notes, MessageText } from "./states";

const MAX_MB = 256;

export interface ImportJob {
  name: string;
  /** How many chunks have been read. Undefined while the job is queued. */
  done?: number;
  report?: AddReport;
  error?: Error;
  again?: (dateOrder: string) => void;
}

type ImportRunner = (onProgress: (progress: Progress) => void, dateOrder?: string) => Promise<AddReport>;

// Imports run one at a time, and continue while other views are shown.
const queue = {
  jobs: new Map<number, ImportJob>(),
  count: 0,
  last: Promise.resolve(),
  listeners: new Set<() => void>(),
};
const isRunning = () => [...queue.jobs.values()].some((job) => !job.report && !job.error);
addEventListener("beforeunload", (event) => isRunning() && event.preventDefault());

export function useImportJobs() {
  const { refresh } = useMemoryState();
  const [, setChanges] = useState(0);
  useEffect(() => {
    const listener = () => setChanges((count) => count + 1);
    queue.listeners.add(listener);
    return () => void queue.listeners.delete(listener);
  }, []);
  function start(name: string, work: ImportRunner, number = queue.count++, dateOrder?: string) {
    function set(job: Partial<ImportJob>) {
      queue.jobs.set(number, { name, ...job });
      for (const listener of queue.listeners) listener();
    }
    const again = (order: string) => start(name, work, number, order);
    if (!dateOrder && !isRunning()) queue.jobs.clear();
    set({});
    queue.last = queue.last.then(async () => {
      set({ done: 0 });
      try {
        set({ report: await work(({ done }) => set({ done }), dateOrder), again });
      } catch (error) {
        set({ error: error as Error, again });
      }
      if (!isRunning()) refresh();
    });
  }
  return { jobs: [...queue.jobs.values()], start };
}

export interface LearnOptions {
  learn?: boolean;
  me?: string;
}

function upload(file: File, options: LearnOptions & { name?: string; in_folder?: boolean }): ImportRunner {
  return async (onProgress, date_order) => {
    if (file.size > MAX_MB * 2 ** 20) throw new Error(`It is over ${MAX_MB} MB. Add it by its path, under Settings.`);
    const about = { name: file.name, changed: new Date(file.lastModified).toISOString(), date_order, ...options };
    return postStream<ImportStream, "report">(withQuery("/files", about), file, "report", onProgress);
  };
}

// Listing these can take minutes, so only their own paths are sent. The server leaves them out, and says so.
const UNLISTED_FOLDERS = ["node_modules", ".git"];

async function* filesUnder(folder: FileSystemDirectoryEntry): AsyncGenerator<FileSystemEntry> {
  const reader = folder.createReader();
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return;
    for (const entry of batch) {
      if (entry.isFile || UNLISTED_FOLDERS.includes(entry.name)) yield entry;
      else yield* filesUnder(entry as FileSystemDirectoryEntry);
    }
  }
}

type StartImport = (name: string, work: ImportRunner) => void;

/** The server chooses the files by their paths, as it does in a folder on disk. The folder's job reports the rest. */
function importFolder(folder: FileSystemDirectoryEntry, learning: LearnOptions, start: StartImport): ImportRunner {
  return async () => {
    const entries = new Map<string, FileSystemFileEntry>();
    for await (const entry of filesUnder(folder)) entries.set(entry.fullPath, entry as FileSystemFileEntry);
    const { paths, skipped, notes } = await callApi<FolderSelection>("POST", "/folder", { paths: [...entries.keys()] });
    if (!paths.length) notes.push("It has no files of a format that stilltrue reads.");
    for (const path of paths)
      start(path.slice(1), async (...given) => {
        const file = await new Promise<File>((resolve, reject) => entries.get(path)?.file(resolve, reject));
        return upload(file, { ...learning, name: path.slice(1), in_folder: true })(...given);
      });
    const counts = { added: 0, unchanged: 0, removed: 0, embedded: 0, observations: 0, left_out: 0 };
    return { ...counts, skipped, notes, learnt: [], unclear: [] };
  };
}

export function DropZone({ start, learning = {} }: { start: StartImport; learning?: LearnOptions }) {
  const [isDraggedOver, setDraggedOver] = useState(false);
  const onFile = (file: File) => start(file.name, upload(file, learning));
  function drop(event: DragEvent) {
    event.preventDefault();
    setDraggedOver(false);
    for (const item of event.dataTransfer?.items ?? []) {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      if (entry?.isDirectory) start(`${entry.name}/`, importFolder(entry as FileSystemDirectoryEntry, learning, start));
      else if (file) onFile(file);
    }
  }
  return (
    <label
      class={isDraggedOver ? "drop is-over" : "drop"}
      onDragOver={() => setDraggedOver(true)}
      onDragLeave={() => setDraggedOver(false)}
      onDrop={drop}
    >
      <Icon name="drop" />
      <strong>Drop files or a folder here, or choose files</strong>
      <span class="quiet">
        Notes, PDFs, Word, Excel and PowerPoint files, ODT, RTF, EPUB, CSV, screenshots and scans, mail, calendars, and
        exports from ChatGPT, Claude, WhatsApp, Telegram, Slack and Notion
      </span>
      <input
        class="unseen"
        type="file"
        multiple
        onChange={({ currentTarget: input }) => {
          for (const file of input.files ?? []) onFile(file);
          input.value = "";
        }}
      />
    </label>
  );
}

const MAX_LISTED = 8;

export function ImportJobList({ jobs }: { jobs: ImportJob[] }) {
  const finished = jobs.filter((job) => job.report ?? job.error);
  const added = finished.reduce((sum, job) => sum + (job.report?.added ?? 0), 0);
  const isWorthListing = ({ report, error, done }: ImportJob) =>
    (error ?? done !== undefined)
      ? true
      : report && report.skipped.length + report.notes.length + report.learnt.length + report.unclear.length > 0;
  return (
    <div class="stack" hidden={!jobs.length}>
      <p role="status">
        {finished.length < jobs.length
          ? `Reading ${finished.length + 1} of ${jobs.length}…`
          : `Added ${formatCount(added, "passage")}.`}
      </p>
      {finished.length < jobs.length && (
        <progress aria-label="Files read" max={jobs.length} {...(finished.length ? { value: finished.length } : {})} />
      )}
      <ul class="rows is-framed">
        {jobs.map(
          (job, index) => (jobs.length <= MAX_LISTED || isWorthListing(job)) && <ImportJobRow key={index} job={job} />,
        )}
      </ul>
    </div>
  );
}

const fileName = (location: string) => location.split(/[/\\]/).at(-1);

function VersionQuestion({ pair }: { pair: PossibleFileVersions }) {
  const [outcome, setOutcome] = useState<string>();
  const action = useAction();
  const replace = () =>
    action.run(async () =>
      setOutcome(`Removed the older version's ${formatCount(await callApi("POST", "/replace", pair), "passage")}.`),
    );
  if (outcome) return <p role="status">{outcome}</p>;
  return (
    <>
      <p>
        Is {fileName(pair.new)} a new version of the {fileName(pair.old)} that you added before?
      </p>
      <div class="actions">
        <button disabled={action.isBusy} onClick={replace}>
          Replace the older one
        </button>
        <button onClick={() => setOutcome("Both are kept.")}>Keep both</button>
      </div>
      <ErrorMessage error={action.error} />
    </>
  );
}

function ImportJobRow({ job: { name, done, report, error, again } }: { job: ImportJob }) {
  const faults = error
    ? [error.message]
    : (report?.skipped.map(({ path, reason }) => (path === "-" || path === name ? reason : `${path}: ${reason}`)) ??
      []);
  const codes = error instanceof ApiError ? [error.code] : report?.skipped.map(({ code }) => code);
  const isDateAmbiguous = codes?.includes("ambiguous_date_order");
  let state = done === undefined ? "Waiting" : `${formatCount(done, "passage")} so far`;
  if (report && name.endsWith("/")) state = "Folder";
  else if (report?.added) state = formatCount(report.added, "passage");
  else if (report ?? error) state = faults.length ? "Not added" : "Nothing new";
  return (
    <li class="is-stacked">
      <div class="between">
        <span class="one-line">{name}</span>
        <span class="quiet">{state}</span>
      </div>
      {faults.map((fault) => (
        <span class="bad" key={fault}>
          <MessageText text={fault} />
        </span>
      ))}
      {isDateAmbiguous && (
        <div class="actions">
          <button onClick={() => again?.("dmy")}>The day comes first</button>
          <button onClick={() => again?.("mdy")}>The month comes first</button>
        </div>
      )}
      <Notes notes={report?.notes.map((note) => note.replace(`${name}: `, "")) ?? []} />
      {report?.unclear.map((pair) => (
        <VersionQuestion key={pair.old} pair={pair} />
      ))}
      {report && report.learnt.length > 0 && <LearntFacts verdicts={report.learnt} />}
    </li>
  );
}
