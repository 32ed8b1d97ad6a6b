/** One answer: its steps, its text and its sources. */

import { reworded } from "../advice";
import { capital, counted, period } from "../format";
import { Learnt } from "../parts/fact";
import { Markdown } from "../parts/markdown";
import { Opening } from "../parts/opening";
import { Origin } from "../parts/passage";
import { Notes } from "../parts/states";
import type { Answer, AnswerEvent, Source } from "../types";
import { useStanding } from "./standing";

const CITATION = /\[\[((?:chunk|fact|web|query)_\d+)\]\]/g;
const QUOTATION = /^(?:[^“\n]*: )?“([^]*?)” (?:\([^]*\) )?— [^]* \[\[(\w+)\]\]$/;
// A stored chat has this only in its text.
const TIME_SPENT = /^([\d,]+ (?:s|min|h)(?: \d+ min)? in [^“\n]*): “/;
const RETIRED = "No longer true";
// A trip's plan cites dozens of facts, and their list would bury the next question.
const MOST_LISTED = 8;

export function Reply({ text, sources }: { text: string; sources: Source[] }) {
  const order = [...new Set(Array.from(text.matchAll(CITATION), (match) => match[1]))];
  const sourceOf = (id?: string) => sources.find((source) => source.id === id);
  const cite = (id: string, source = sourceOf(id)) => (
    <Opening
      class={source?.outdated ? "chip is-outdated" : "chip"}
      id={id}
      source={source}
      label={`Source ${order.indexOf(id) + 1}`}
    >
      {order.indexOf(id) + 1}
    </Opening>
  );
  // A paragraph that only quotes one source is shown as that source, and its text is not read as Markdown.
  const parts: (string | Source)[] = [];
  for (const paragraph of text.split("\n\n")) {
    const [, quote = "", id] = QUOTATION.exec(paragraph) ?? [];
    const [source, last] = [sourceOf(id), parts.at(-1)];
    if (typeof last === "string" && !source) parts.splice(-1, 1, `${last}\n\n${paragraph}`);
    else if (typeof last === "object" && last.id === id) last.quote += ` … ${quote}`;
    else if (!source) parts.push(paragraph);
    else parts.push({ ...source, quote, standing: source.standing ?? TIME_SPENT.exec(paragraph)?.[1] ?? null });
  }
  const quoted = parts.filter((part) => typeof part === "object");
  const cited = sources.filter((source) => !quoted.some((one) => one.id === source.id));
  const list = (
    <ul class="cited" aria-label="Sources">
      {cited.map((source) => (
        <li key={source.id}>
          {cite(source.id)}
          <span>
            <Origin chunk={source} />
            {source.standing && <span class="origin"> · {source.standing}</span>}
          </span>
        </li>
      ))}
    </ul>
  );
  return (
    <div class="reply">
      {parts.map((part, place) =>
        typeof part === "string" ? (
          <Markdown key={place} text={reworded(part).replace(/ (?=\[\[\w+\]\])/g, "\u2060")} cite={cite} />
        ) : (
          <figure key={place} class={part.outdated ? "quotation is-outdated" : "quotation"}>
            {part.standing && <span class="quiet">{part.standing}</span>}
            {!part.standing && part.id.startsWith("fact") && sources.some((one) => one.outdated) && (
              <span class="quiet">Holds now</span>
            )}
            <blockquote dir="auto">
              {part.standing?.startsWith(RETIRED) ? <del>{part.quote}</del> : part.quote}
            </blockquote>
            <figcaption>
              {cite(part.id, part)}
              <Origin
                chunk={{
                  ...part,
                  title: part.title === part.quote ? null : part.title,
                  outdated: part.outdated && !part.standing,
                }}
              />
            </figcaption>
          </figure>
        ),
      )}
      {cited.length > MOST_LISTED ? (
        <details class="trace">
          <summary>{counted(cited.length, "source")}</summary>
          {list}
        </details>
      ) : (
        cited.length > 0 && list
      )}
    </div>
  );
}

export function Unstored({ text, sources }: { text: string; sources: Source[] }) {
  const standing = useStanding(text, sources);
  return standing ? <Reply text={text} sources={standing} /> : <p class="quiet">This answer went with its source.</p>;
}

function described(event: AnswerEvent) {
  switch (event.type) {
    case "route":
      return `${event.is_complex ? "Planning for" : "Searching for"} “${event.question}”`;
    case "plan":
      return `Planned ${counted(event.steps.length, "step")}`;
    case "step":
      return `Looking for: ${event.goal}`;
    case "tool":
      return `Used ${event.tool}: ${event.error ?? counted(event.found.length, "result")}`;
    case "call":
      return `${capital(event.purpose)} call to ${event.model}: ${event.error ?? `${event.seconds.toFixed(1)} s`}`;
    case "evidence":
      return `Read ${counted(event.read.length, "source")}`;
    case "withheld":
      return `Withheld a sentence. ${event.reason}`;
    default:
      return undefined;
  }
}

export function Steps({ events, isLive }: { events: AnswerEvent[]; isLive?: boolean }) {
  const lines = events.flatMap((event) => described(event) ?? []);
  const doing = events.findLast((event) => event.type !== "call");
  if (!lines.length && !isLive) return null;
  return (
    <details class="trace">
      <summary>
        {isLive && <span class="spinner" />}
        <span class="one-line">
          {isLive ? ((doing && described(doing)) ?? "Looking") : counted(lines.length, "step")}
        </span>
      </summary>
      <ol>
        {lines.map((line, place) => (
          <li key={place}>{line}</li>
        ))}
      </ol>
    </details>
  );
}

export function Afterword({ answer }: { answer: Answer }) {
  const { range, model, usage, learnt, notes } = answer;
  const parts = [
    range && `“${range.phrase}” was read as ${period(range)}`,
    model && `Written by ${model}, with ${counted(usage.input_tokens + usage.output_tokens, "token")}`,
  ].filter(Boolean);
  return (
    <>
      {learnt.length > 0 && <Learnt verdicts={learnt} />}
      <Notes notes={notes} />
      {parts.length > 0 && <p class="origin">{parts.join(" · ")}</p>}
    </>
  );
}
