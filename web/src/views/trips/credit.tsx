/** OpenStreetMap's licence asks for this wherever its data is shown. */
export function OsmCredit({ what = "Places" }: { what?: string }) {
  return (
    <span class="credit">
      {what} ©{" "}
      <a href="https://www.openstreetmap.org/copyright" target="_blank" rel="noreferrer">
        OpenStreetMap
      </a>{" "}
      contributors, ODbL
    </span>
  );
}
