/** The choice of a tile server. The user must opt in, since that server sees which areas they look at. */

import { useState } from "preact/hooks";
import { useAction } from "../../../data";
import { Dialog } from "../../../components/dialog";
import { Field, Form, selectOptions } from "../../../components/form";
import { ErrorMessage, WhenLoaded } from "../../../components/states";
import { setSetting, useSettings } from "../../../settings";

const SOURCES = { none: "Nobody: no streets", osm: "OpenStreetMap", own: "Another tile server" };
const sourceOf = (setting = "none") => (setting === "none" || setting === "osm" ? setting : "own");

export function TileChoice() {
  const [isOpen, setOpen] = useState(false);
  const source = sourceOf(useSettings().data?.["map.tiles"]);
  return (
    <div class="field">
      <span>The map's streets come from</span>
      <div class="between is-level">
        {SOURCES[source]}
        <button aria-label="Change where streets come from" onClick={() => setOpen(true)}>
          Change…
        </button>
      </div>
      {isOpen && <StreetsDialog onClose={() => setOpen(false)} />}
    </div>
  );
}

export function StreetsDialog({ onClose }: { onClose: () => void }) {
  const config = useSettings();
  return (
    <Dialog title="Streets on the map" onClose={onClose}>
      <p>
        Streets are pictures from a tile server. It sees your IP address and the parts of the map that you look at, and
        so where you are going. It gets nothing else of your trip or memory.
      </p>
      <p class="quiet">
        Only the tiles in view are fetched. They are kept on this computer, and the requests are listed under Settings,
        Privacy.
      </p>
      <WhenLoaded loaded={config}>
        {(values) => <TileSourceForm setting={values["map.tiles"]} onDone={onClose} />}
      </WhenLoaded>
    </Dialog>
  );
}

function TileSourceForm({ setting, onDone }: { setting?: string; onDone: () => void }) {
  const action = useAction();
  const current = sourceOf(setting);
  const [source, setSource] = useState<string>(current === "none" ? "osm" : current);
  return (
    <Form
      class="stack"
      onDone={({ template }) => action.run(() => setSetting("map.tiles", template ?? source).then(onDone))}
    >
      <Field
        label="Fetch them from"
        hint={source === "osm" ? "The OpenStreetMap Foundation's tile.openstreetmap.org" : undefined}
      >
        <select onChange={(event) => setSource(event.currentTarget.value)}>{selectOptions(SOURCES, source)}</select>
      </Field>
      {source === "own" && (
        <Field label="Its address" hint="With {z}, {x} and {y}">
          <input
            name="template"
            defaultValue={current === "own" ? setting : ""}
            placeholder="https://tiles.example/{z}/{x}/{y}.png"
            autocomplete="off"
            required
          />
        </Field>
      )}
      <ErrorMessage error={action.error} />
      <div class="actions">
        <button class="primary" disabled={action.isBusy}>
          {source === "none" ? "Turn streets off" : "Show streets"}
        </button>
        <button type="button" onClick={onDone}>
          Cancel
        </button>
      </div>
    </Form>
  );
}
