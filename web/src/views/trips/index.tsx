import { useApiData } from "../../data";
import { useRoute, useTitle } from "../../routing";
import "../../styles/trips.css";
import { TripList } from "./list";
import { DemoTourBar } from "./demo-tour";
import { TripPage } from "./trip";
import type { DemoTourState } from "../../types";

export function Trips({ isExample }: { isExample: boolean }) {
  useTitle("Trips");
  const id = useRoute().path.split("/")[2];
  const story = useApiData<DemoTourState>(isExample ? "/story" : null).data;
  return (
    <>
      {story && <DemoTourBar story={story} open={id} />}
      {id ? (
        <TripPage key={id} id={id} firstChat={story?.trip === id ? story.chat : null} isExample={isExample} />
      ) : (
        <TripList isExample={isExample} />
      )}
    </>
  );
}
