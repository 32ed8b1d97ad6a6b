/** The drop zone for files, the import queue, and the result of each import. */

import { useEffect, useState } from "preact/hooks";
import { withQuery, callApi, ApiError, postStream } from "../api";
import { formatCount } from "../format";
import { useAction, useMemoryState } from "../data";
import type { AddReport, PossibleFileVersions, ImportStream, Progress } from "../types";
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

export function upload(file: File, learning: LearnOptions): ImportRunner {
  return async (onProgress, date_order) => {
    if (file.size > MAX_MB * 2 ** 20) throw new Error(`It is over ${MAX_MB} MB. Add it by its path, under Settings.`);
    const about = { name: file.name, changed: new Date(file.lastModified).toISOString(), date_order, ...learning };
    return postStream<ImportStream, "report">(withQuery("/files", about), file, "report", onProgress);
  };
}

async function filesUnder(entry: FileSystemEntry, withPictures: boolean): Promise<File[]> {
  if (entry.isFile)
    return [await new Promise((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject))];
  const [reader, files] = [(entry as FileSystemDirectoryEntry).createReader(), [] as File[]];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    for (const inner of batch) {
      const isWanted = inner.isFile
        ? READABLE_FILE.test(inner.name) || (withPictures && PICTURE.test(inner.name))
        : inner.name !== "node_modules";
      if (isWanted && !inner.name.startsWith(".")) files.push(...(await filesUnder(inner, withPictures)));
    }
  }
}

// In a dropped folder only these files are read, since a folder also holds programs and settings.
const READABLE_FILE =
  /\.(te?xt|md|markdown|mdx|rst|org|adoc|log|x?html?|pdf|docx|jsonl|ndjson|csv|tsv|vtt|srt|eml|mbo?x|ics|ical)$|^conversations.*\.json$/i;
const PICTURE = /\.(png|jpe?g|webp|tiff?|bmp|avif)$/i;

const readsPicturesInFolders = () =>
  callApi<Record<string, string>>("GET", "/config").then(
    (config) => config["ocr.in_folders"] === "on",
    () => true, // The uploads then tell what is wrong.
  );

export function DropZone({ onFile }: { onFile: (file: File) => void }) {
  const [isDraggedOver, setDraggedOver] = useState(false);
  async function drop(event: DragEvent) {
    event.preventDefault();
    setDraggedOver(false);
    const items = [...(event.dataTransfer?.items ?? [])].map(
      (item) => [item.webkitGetAsEntry(), item.getAsFile()] as const,
    );
    const files: File[] = [];
    for (const [entry, file] of items) {
      files.push(
        ...(entry?.isDirectory ? await filesUnder(entry, await readsPicturesInFolders()) : file ? [file] : []),
      );
    }
    for (const file of files) onFile(file);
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
        Notes, PDFs, screenshots and scans, ChatGPT and Claude exports, WhatsApp chats, mail, calendars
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
  if (report?.added) state = formatCount(report.added, "passage");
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
