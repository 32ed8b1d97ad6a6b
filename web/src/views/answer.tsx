/** Shows one answer: its steps, its text and its sources. */

import { capitalize, formatCount, formatPeriod } from "../format";
import { LearntFacts } from "../components/fact";
import { Markdown } from "../components/markdown";
import { SourceLink } from "../components/source-link";
import { ChunkOrigin } from "../components/passage";
import { Notes } from "../components/states";
import type { Answer, CitedSource, TraceEvent } from "../types";
import { useCurrentSources } from "./current-sources";

const CITATION = /\[\[((?:chunk|fact|web|query)_\d+)\]\]/g;
const QUOTATION = /^(?:[^“\n]*: )?“([^]*?)” (?:\([^]*\) )?— [^]* \[\[(\w+)\]\]$/;
// A stored chat has these two labels only in its text.
const SAID_LATER = "Said later, and may have changed that";
const TIME_SPENT = /^([\d,]+ (?:s|min|h)(?: \d+ min)? in [^“\n]*): “/;
const EARLIER = /^(Earlier: [^\n]*) \[\[(\w+)\]\]$/;
// A "Noted." paragraph repeats the user's own words, which are not Markdown.
const NOTED = /^Noted\. [^]*“/;
const RETIRED = "No longer true";
// A trip's plan cites dozens of facts, and their list would bury the next question.
const MAX_LISTED = 8;

const CERTAINTIES = { sure: "Sure", unsure: "Not sure", unknown: "No answer" };

const isSource = (part: unknown): part is CitedSource => typeof part === "object" && !Array.isArray(part);

function statusLabel(paragraph: string, { standing, outdated }: CitedSource) {
  const isLeftOut = paragraph.startsWith(SAID_LATER) && !outdated && !standing?.startsWith(SAID_LATER);
  if (isLeftOut) return standing ? `${SAID_LATER}. ${standing}` : SAID_LATER;
  return standing ?? TIME_SPENT.exec(paragraph)?.[1] ?? null;
}

interface Props {
  text: string;
  sources: CitedSource[];
  /** The whole result, while the page still has it. A stored chat has only the text, which opens with the same words. */
  answer?: Answer;
}

export function AnswerView({ text: whole, sources, answer }: Props) {
  const [verdict, text] = splitVerdict(whole, answer);
  const order = [...new Set(Array.from(text.matchAll(CITATION), (match) => match[1]))];
  const sourceOf = (id?: string) => sources.find((source) => source.id === id);
  const cite = (id: string, source = sourceOf(id)) => (
    <SourceLink
      class={source?.outdated ? "chip is-outdated" : "chip"}
      id={id}
      source={source}
      label={`Source ${order.indexOf(id) + 1}`}
    >
      {order.indexOf(id) + 1}
    </SourceLink>
  );
  // A paragraph that only quotes one source is shown as that source, and its text is not read as Markdown.
  const parts: (string | CitedSource | string[])[] = [];
  const paragraphs = text.split("\n\n").filter(Boolean);
  for (const [index, paragraph] of paragraphs.entries()) {
    // A value is the source's text too, and a password may have asterisks.
    const isPlain =
      !index && !paragraph.includes("[[") && (QUOTATION.test(paragraphs[1] ?? "") || NOTED.test(paragraph));
    const [, plain, earlier] = (isPlain ? /^([^]*)$/ : EARLIER).exec(paragraph) ?? [];
    if (plain) {
      parts.push(earlier ? [plain, earlier] : [plain]);
      continue;
    }
    const [, quote = "", id] = QUOTATION.exec(paragraph) ?? [];
    const [source, last] = [sourceOf(id), parts.at(-1)];
    if (typeof last === "string" && !source) parts.splice(-1, 1, `${last}\n\n${paragraph}`);
    else if (isSource(last) && last.id === id) last.quote += ` … ${quote}`;
    else if (!source) parts.push(paragraph);
    else parts.push({ ...source, quote, standing: statusLabel(paragraph, source) });
  }
  const quoted = parts.flatMap((part) => (isSource(part) ? part.id : Array.isArray(part) ? part.slice(1) : []));
  const cited = sources.filter((source) => !quoted.includes(source.id));
  const list = (
    <ul class="cited" aria-label="Sources">
      {cited.map((source) => (
        <li key={source.id}>
          {cite(source.id)}
          <span>
            <ChunkOrigin chunk={source} />
            {source.standing && <span class="origin"> · {source.standing}</span>}
          </span>
        </li>
      ))}
    </ul>
  );
  return (
    <div class="reply">
      {answer && verdict !== undefined && (
        <p class={`verdict is-${answer.certainty}`} dir="auto">
          <span class="tag">{CERTAINTIES[answer.certainty]}</span> <span>{verdict}</span>
        </p>
      )}
      {parts.map((part, index) =>
        typeof part === "string" ? (
          <Markdown key={index} text={part.replace(/ (?=\[\[\w+\]\])/g, "\u2060")} cite={cite} />
        ) : Array.isArray(part) ? (
          <p key={index} class={part[1] && "quiet"} dir="auto">
            {part[0]} {part[1] && cite(part[1])}
          </p>
        ) : (
          <figure key={index} class={part.outdated ? "quotation is-outdated" : "quotation"}>
            {part.standing && <span class="quiet">{part.standing}</span>}
            {!part.standing && part.id.startsWith("fact") && sources.some((other) => other.outdated) && (
              <span class="quiet">Holds now</span>
            )}
            <blockquote dir="auto">
              {part.standing?.startsWith(RETIRED) ? <del>{part.quote}</del> : part.quote}
            </blockquote>
            <figcaption>
              {cite(part.id, part)}
              <ChunkOrigin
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
      {cited.length > MAX_LISTED ? (
        <details class="trace">
          <summary>{formatCount(cited.length, "source")}</summary>
          {list}
        </details>
      ) : (
        cited.length > 0 && list
      )}
      {answer && answer.related.length > 0 && <RelatedPassages passages={answer.related} />}
    </div>
  );
}

/** Splits off the value or doubt that an answer opens with, which is shown as plain text. */
function splitVerdict(text: string, answer?: Answer): [string | undefined, string] {
  if (!answer || answer.learnt.length || answer.trace.every((event) => event.type !== "evidence"))
    return [undefined, text];
  if (answer.model) return [answer.certainty === "unsure" ? "" : undefined, text];
  const [head = "", ...rest] = text.split("\n\n");
  const isVerdict = answer.certainty === "sure" ? answer.value !== null : !head.includes("[[");
  return isVerdict ? [head, rest.join("\n\n")] : [undefined, text];
}

function RelatedPassages({ passages }: { passages: CitedSource[] }) {
  return (
    <section class="related" aria-label="Related passages">
      <p class="quiet">On the subject, but not the answer</p>
      {passages.map((passage) => (
        <SourceLink key={passage.id} id={passage.id} source={passage}>
          <ChunkOrigin chunk={passage} />
          <span dir="auto">{passage.quote}</span>
        </SourceLink>
      ))}
    </section>
  );
}

export function UnstoredAnswer({ text, sources, answer }: Props) {
  const related = answer?.related.map((passage) => `[[${passage.id}]]`).join("") ?? "";
  const currentSources = useCurrentSources(text + related, sources);
  if (!currentSources) return <p class="quiet">This answer went with its source.</p>;
  return <AnswerView text={text} sources={currentSources} answer={answer} />;
}

const megabytes = (bytes: number) => Math.floor(bytes / 2 ** 20);

function describeEvent(event: TraceEvent) {
  switch (event.type) {
    case "route":
      return `${event.is_complex ? "Planning for" : "Searching for"} “${event.question}”`;
    case "plan":
      return `Planned ${formatCount(event.steps.length, "step")}`;
    case "step":
      return `Looking for: ${event.goal}`;
    case "tool":
      return `Used ${event.tool}: ${event.error ?? formatCount(event.found.length, "result")}`;
    case "call":
      return `${capitalize(event.purpose)} call to ${event.model}: ${event.error ?? `${event.seconds.toFixed(1)} s`}`;
    case "evidence":
      return `Read ${formatCount(event.read.length, "source")}`;
    case "download":
      return event.total
        ? `Downloading the model that reads answers, once: ${megabytes(event.done)} of ${megabytes(event.total)} MB`
        : "Preparing the model that reads answers";
    case "withheld":
      return `Withheld a sentence. ${event.reason}`;
    default:
      return undefined;
  }
}

export function AnswerSteps({ events, isLive }: { events: TraceEvent[]; isLive?: boolean }) {
  const lines = events.flatMap((event) => (event.type === "download" ? [] : (describeEvent(event) ?? [])));
  const latest = events.findLast((event) => event.type !== "call");
  if (!lines.length && !isLive) return null;
  return (
    <details class="trace">
      <summary>
        {isLive && <span class="spinner" />}
        <span class="one-line">
          {isLive ? ((latest && describeEvent(latest)) ?? "Looking") : formatCount(lines.length, "step")}
        </span>
      </summary>
      <ol>
        {lines.map((line, index) => (
          <li key={index}>{line}</li>
        ))}
      </ol>
    </details>
  );
}

export function AnswerFooter({ answer }: { answer: Answer }) {
  const { range, model, usage, learnt, notes } = answer;
  const parts = [
    range && `“${range.phrase}” was read as ${formatPeriod(range)}`,
    model && `Written by ${model}, with ${formatCount(usage.input_tokens + usage.output_tokens, "token")}`,
  ].filter(Boolean);
  return (
    <>
      {learnt.length > 0 && <LearntFacts verdicts={learnt} />}
      <Notes notes={notes} />
      {parts.length > 0 && <p class="origin">{parts.join(" · ")}</p>}
    </>
  );
}
