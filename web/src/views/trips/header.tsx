/** A trip's header: its name, and the buttons to refresh, export and forget the trip. */

import { useEffect, useState } from "preact/hooks";
import { callApi, getFile } from "../../api";
import { useAction, useMemoryState, type ApiData } from "../../data";
import { Dialog } from "../../components/dialog";
import { ForgetDialog } from "../../components/forget-dialog";
import { Icon, IconButton } from "../../components/icons";
import { EmptyState, ErrorMessage, Spinner } from "../../components/states";
import { useRoute } from "../../routing";
import { FetchReports } from "./fetch-reports";
import { formatDateRange } from "./itinerary";
import type { TravelFetchReport, Trip } from "../../types";

const FORMATS = [
  ["html", "Page for a phone", "One file that works offline, with local names and map links"],
  ["ics", "Calendar", "An event for each stop, as .ics"],
  ["md", "Markdown", "For your notes"],
] as const;

export function TripHeader({ trip, isExample }: { trip: Trip; isExample: boolean }) {
  const { route } = useRoute();
  const [dialog, setDialog] = useState<"refresh" | "export" | "forget">();
  const close = () => setDialog(undefined);
  return (
    <header class="trip-head">
      <a class="button bare" href="/trips" aria-label="All trips" title="All trips">
        <Icon name="back" />
      </a>
      <div class="trip-name">
        <h1 dir="auto">{trip.name}</h1>
        <p class="quiet">{formatDateRange(trip.start, trip.end)}</p>
      </div>
      {!isExample && (
        <button title="Fetch its places and official advice now" onClick={() => setDialog("refresh")}>
          <Icon name="again" />
          <span>Refresh</span>
        </button>
      )}
      <button onClick={() => setDialog("export")}>
        <Icon name="drop" />
        <span>Export…</span>
      </button>
      <IconButton name="erase" label="Forget trip" onClick={() => setDialog("forget")} />
      {dialog === "refresh" && <RefreshDialog id={trip.id} onClose={close} />}
      {dialog === "export" && <ExportDialog trip={trip} onClose={close} />}
      {dialog === "forget" && (
        <ForgetDialog selection={{ ids: [trip.id] }} onClose={close} onErased={() => route("/trips", true)} />
      )}
    </header>
  );
}

function RefreshDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const { refresh } = useMemoryState();
  const [{ data, error }, setOutcome] = useState<Partial<ApiData<TravelFetchReport[]>>>({});
  useEffect(() => {
    callApi<TravelFetchReport[]>("POST", `/trips/${id}/refresh`)
      .then(
        (data) => setOutcome({ data }),
        (error) => setOutcome({ error }),
      )
      .finally(refresh);
  }, [id, refresh]);
  return (
    <Dialog title="Refresh" onClose={onClose}>
      {!data && !error && <Spinner label="Fetching its places and official advice" />}
      <ErrorMessage error={error} />
      <div role="status">
        {data?.length === 0 && (
          <EmptyState title="There is nothing to fetch">This trip has no source online.</EmptyState>
        )}
        {data && <FetchReports all={data} />}
      </div>
    </Dialog>
  );
}

function ExportDialog({ trip, onClose }: { trip: Trip; onClose: () => void }) {
  const action = useAction();
  const save = (format: string) =>
    action.run(async () => {
      // The request needs the token, so a plain link will not do.
      const href = URL.createObjectURL(await getFile(`/trips/${trip.id}/export?format=${format}`));
      Object.assign(document.createElement("a"), { href, download: `${trip.name}.${format}` }).click();
      URL.revokeObjectURL(href);
    });
  return (
    <Dialog title="Export" onClose={onClose}>
      <ul class="rows is-framed">
        {FORMATS.map(([format, name, about]) => (
          <li key={format}>
            <div class="heading">
              {name}
              <span class="origin">{about}</span>
            </div>
            <button aria-label={`Download: ${name}`} onClick={() => save(format)}>
              Download
            </button>
          </li>
        ))}
      </ul>
      <ErrorMessage error={action.error} />
      <p class="quiet">A file is not encrypted, and will not learn of changes. Export it again before you leave.</p>
    </Dialog>
  );
}
