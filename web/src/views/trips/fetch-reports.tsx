/** The results of fetching places and official advice. */

import { capitalize, formatDay } from "../../format";
import { Notes, MessageText } from "../../components/states";
import type { TravelFetchReport } from "../../types";

export function summarizeFetch({ added, changed, confirmed, retracted, as_of }: TravelFetchReport) {
  const counts = Object.entries({ new: added, changed, confirmed, gone: retracted }).flatMap(([word, count]) =>
    count ? [`${count.toLocaleString("en")} ${word}`] : [],
  );
  return `${counts.join(", ") || "nothing new"}${as_of ? `, as of ${formatDay(as_of)}` : ""}`;
}

export function FetchReports({ all }: { all: TravelFetchReport[] }) {
  return (
    <ul class="rows is-framed">
      {all.map((report, index) => (
        <li key={index} class="is-stacked">
          <span>
            {report.about} <span class="origin">· {report.source}</span>
          </span>
          {report.error ? (
            <span class="bad">
              <MessageText text={report.error} />
            </span>
          ) : (
            <span class="origin">{capitalize(summarizeFetch(report))}</span>
          )}
          <Notes notes={report.notes} />
        </li>
      ))}
    </ul>
  );
}
