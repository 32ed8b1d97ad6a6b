/** The layers under the pins: street tiles or, without tiles, a grid and a patch around each place. */

import { circleMarker, GridLayer, layerGroup, svg, type Coords, type DoneCallback, type Map } from "leaflet";
import { getFile } from "../../../api";
import type { Coordinates } from "../../../types";

const PATCH_PIXELS = 34;
// A browser allows a server six connections, and a slow tile server must not hold up the rest of the app.
const MAX_CONCURRENT = 3;

export function addGridLayer(map: Map, places: Coordinates[]) {
  const renderer = svg({ pane: "tilePane", padding: 1 });
  const style = { renderer, radius: PATCH_PIXELS, className: "map-patch", interactive: false, stroke: false };
  const patches = places.map(({ lat, lon }) => circleMarker([lat, lon], style));
  const all = layerGroup([renderer, ...patches, new GridLayer({ className: "map-grid", zIndex: 300 })]).addTo(map);
  return () => void all.remove();
}

/** Fetches tiles by script, since they need the token. A tile that leaves the view while queued is never requested. */
export class StreetTileLayer extends GridLayer {
  private waiting: (() => Promise<void>)[] = [];
  private running = 0;
  private aborts = new WeakMap<HTMLElement, AbortController>();

  constructor(private onOutcome: (error?: Error) => void) {
    super({ className: "map-tiles", updateWhenIdle: true, updateWhenZooming: false });
    this.on("tileunload", ({ tile }) => this.aborts.get(tile)?.abort());
  }

  protected createTile({ z, x, y }: Coords, done: DoneCallback) {
    const [tile, abort] = [Object.assign(new Image(), { alt: "" }), new AbortController()];
    this.aborts.set(tile, abort);
    this.waiting.push(async () => {
      try {
        abort.signal.throwIfAborted();
        tile.src = URL.createObjectURL(await getFile(`/tiles/${z}/${x}/${y}`, abort.signal));
        await tile.decode().finally(() => URL.revokeObjectURL(tile.src));
        this.onOutcome();
        done(undefined, tile);
      } catch (error) {
        if (abort.signal.aborted) return;
        this.onOutcome(error as Error);
        done(error as Error, tile);
      }
    });
    void this.drainQueue();
    return tile;
  }

  private async drainQueue() {
    if (this.running >= MAX_CONCURRENT) return;
    this.running += 1;
    while (this.waiting.length) await this.waiting.shift()?.();
    this.running -= 1;
  }
}
