/** The page of one trip: its plan, its map and a chat. */

import { useEffect, useRef, useState } from "preact/hooks";
import { withQuery } from "../../api";
import { useApiData, type ApiData } from "../../data";
import { EmptyState, WhenLoaded } from "../../components/states";
import { useRoute } from "../../routing";
import { Advice } from "./advice";
import { TripChat, useTripChatId } from "./chat";
import { visibleDayIndex, TripDays } from "./days";
import { EditResult, useTripEditor } from "./editor";
import { TripHeader } from "./header";
import { TripMapView, type HighlightStop } from "./map";
import { Notices } from "./notices";
import { PlacePanel } from "./place-panel";
import type { NamedPlace, Trip, TripMap } from "../../types";
import { Wishes } from "./wishes";

// Keep this breakpoint equal to the one in trips.css.
const NARROW = matchMedia("(max-width: 62rem)");

function useIsNarrow() {
  const [isNarrow, setNarrow] = useState(NARROW.matches);
  useEffect(() => {
    const follow = () => setNarrow(NARROW.matches);
    NARROW.addEventListener("change", follow);
    return () => NARROW.removeEventListener("change", follow);
  }, []);
  return isNarrow;
}

/**
 * Keeps the last data while the server is unreachable, so the map's view and a draft survive. Erased data is dropped.
 */
function useLastGoodData<Data>(path: string): ApiData<Data> {
  const loaded = useApiData<Data>(path);
  const last = useRef<Data>(undefined);
  if (loaded.error?.status !== 0) last.current = loaded.data;
  return last.current ? { data: last.current, isOutOfDate: false } : loaded;
}

interface Props {
  id: string;
  firstChat: string | null;
  isExample: boolean;
}

export function TripPage(props: Props) {
  const loaded = useLastGoodData<Trip>(`/trips/${props.id}`);
  if (loaded.data) return <TripLayout {...props} trip={loaded.data} />;
  return (
    <div class="page">
      <h1 class="unseen">Trip</h1>
      {loaded.error?.status === 404 ? (
        <EmptyState title="This trip is not here">
          It may have been erased. <a href="/trips">See all trips</a>
        </EmptyState>
      ) : (
        <WhenLoaded loaded={loaded}>{() => null}</WhenLoaded>
      )}
    </div>
  );
}

function TripLayout({ id, trip, firstChat, isExample }: Props & { trip: Trip }) {
  const { path, values } = useRoute();
  const pins = useLastGoodData<TripMap>(`/trips/${id}/map`);
  const editor = useTripEditor(id);
  const [chat, setChat] = useTripChatId(id, firstChat);
  const [opened, setOpened] = useState<NamedPlace>();
  // Only the map stores which stop is hovered, so that the days are not rendered again under the mouse.
  const pointer = useRef<HighlightStop>(null);
  const [reading, setReading] = useState<number>();
  const isNarrow = useIsNarrow();
  const tabs = { "": "Days", advice: "Advice", wishes: "Wishes", ...(isNarrow && { chat: "Chat" }) };
  const tab = Object.keys(tabs).find((name) => name === path.split("/")[3]) ?? "";
  const plan = useRef<HTMLElement>(null);
  useEffect(() => void plan.current?.scrollTo(0, 0), [tab]);
  // Scroll to the notices only in the tour, where the user waits for them. Elsewhere that would interrupt reading.
  const hasNews = isExample && trip.notices.length > 0;
  useEffect(() => {
    if (hasNews) plan.current?.querySelector(".notices")?.scrollIntoView({ block: "nearest" });
  }, [hasNews]);
  return (
    <div class="trip">
      <TripHeader trip={trip} isExample={isExample} />
      <TripMapView
        trip={trip}
        loaded={pins}
        pointer={pointer}
        reading={reading}
        isExample={isExample}
        onOpen={setOpened}
      />
      <section
        ref={plan}
        class="trip-plan"
        aria-label="The plan"
        onScroll={({ currentTarget }) => setReading(visibleDayIndex(currentTarget))}
        tabIndex={-1}
      >
        <nav class="tabs" aria-label="This trip">
          {Object.entries(tabs).map(([name, label]) => (
            <a
              key={name}
              href={withQuery(`/trips/${id}${name && "/"}${name}`, { chat: values.chat })}
              aria-current={name === tab ? "page" : undefined}
            >
              {label}
              {name === "" && tab !== "" && trip.notices.length > 0 && <span class="count">{trip.notices.length}</span>}
            </a>
          ))}
        </nav>
        {tab === "" && <Notices trip={trip} editor={editor} />}
        {tab === "" && (
          <TripDays
            trip={trip}
            pins={pins.data?.pins ?? []}
            editor={editor}
            onOpen={setOpened}
            onPoint={(place) => pointer.current?.(place)}
          />
        )}
        {tab === "advice" && <Advice trip={trip} isExample={isExample} />}
        {tab === "wishes" && (
          <Wishes trip={trip} pins={pins.data} editor={editor} isExample={isExample} onOpen={setOpened} />
        )}
        <EditResult editor={editor} />
      </section>
      <TripChat trip={trip} chat={chat} onChat={setChat} isShown={!isNarrow || tab === "chat"} />
      {opened && <PlacePanel place={opened} trip={trip} editor={editor} onClose={() => setOpened(undefined)} />}
    </div>
  );
}
