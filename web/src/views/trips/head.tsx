/** A trip's name, and what can be done with it as a whole. */

import { useEffect, useState } from "preact/hooks";
import { call, getFile } from "../../api";
import { useAction, useLive, type Loaded } from "../../live";
import { Dialog } from "../../parts/dialog";
import { Forgetting } from "../../parts/forgetting";
import { Icon, IconButton } from "../../parts/icons";
import { Empty, Failure, Waiting } from "../../parts/states";
import { usePlace } from "../../place";
import { Fetches } from "./fetched";
import { dates } from "./itinerary";
import type { Fetched, Trip } from "./types";

const FORMATS = [
  ["html", "Page for a phone", "One file that works offline, with local names and map links"],
  ["ics", "Calendar", "An event for each stop, as .ics"],
  ["md", "Markdown", "For your notes"],
] as const;

export function Head({ trip, isExample }: { trip: Trip; isExample: boolean }) {
  const { route } = usePlace();
  const [dialog, setDialog] = useState<"refresh" | "export" | "forget">();
  const close = () => setDialog(undefined);
  return (
    <header class="trip-head">
      <a class="button bare" href="/trips" aria-label="All trips" title="All trips">
        <Icon name="back" />
      </a>
      <div class="trip-name">
        <h1 dir="auto">{trip.name}</h1>
        <p class="quiet">{dates(trip.start, trip.end)}</p>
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
      {dialog === "refresh" && <Refreshing id={trip.id} onClose={close} />}
      {dialog === "export" && <Exporting trip={trip} onClose={close} />}
      {dialog === "forget" && (
        <Forgetting what={{ ids: [trip.id] }} onClose={close} onErased={() => route("/trips", true)} />
      )}
    </header>
  );
}

function Refreshing({ id, onClose }: { id: string; onClose: () => void }) {
  const { refresh } = useLive();
  const [{ data, error }, setOutcome] = useState<Partial<Loaded<Fetched[]>>>({});
  useEffect(() => {
    call<Fetched[]>("POST", `/trips/${id}/refresh`)
      .then(
        (data) => setOutcome({ data }),
        (error) => setOutcome({ error }),
      )
      .finally(refresh);
  }, [id, refresh]);
  return (
    <Dialog title="Refresh" onClose={onClose}>
      {!data && !error && <Waiting label="Fetching its places and official advice" />}
      <Failure error={error} />
      <div role="status">
        {data?.length === 0 && <Empty title="There is nothing to fetch">This trip has no source online.</Empty>}
        {data && <Fetches all={data} />}
      </div>
    </Dialog>
  );
}

function Exporting({ trip, onClose }: { trip: Trip; onClose: () => void }) {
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
      <Failure error={action.error} />
      <p class="quiet">A file is not encrypted, and will not learn of changes. Export it again before you leave.</p>
    </Dialog>
  );
}
