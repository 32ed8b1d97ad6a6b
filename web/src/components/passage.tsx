/** Components that show a chunk's text and its origin. */

import { capitalize, formatDateTime, personName } from "../format";
import type { Chunk, TextSpan } from "../types";

const CONTEXT_CHARACTERS = 90;

export function ChunkOrigin({ chunk }: { chunk: Chunk }) {
  const parts = [
    formatDateTime(chunk.time),
    chunk.author && capitalize(personName(chunk.author)),
    chunk.app,
    chunk.title && capitalize(chunk.title),
    chunk.page && `page ${chunk.page}`,
    chunk.scope !== "personal" && `scope ${chunk.scope}`,
  ];
  return (
    <span class="origin">
      {chunk.outdated && <span class="tag is-warning">Outdated</span>}
      {parts.filter(Boolean).join(" · ")}
    </span>
  );
}

/** Text with `spans` (in code points) highlighted. With `fromFirst`, long text before the first span is cut. */
export function HighlightedText({ text, spans, fromFirst }: { text: string; spans: TextSpan[]; fromFirst?: boolean }) {
  const letters = Array.from(text);
  const first = fromFirst ? (spans[0]?.[0] ?? 0) : 0;
  let position =
    first > 2 * CONTEXT_CHARACTERS ? Math.min(letters.indexOf(" ", first - CONTEXT_CHARACTERS) + 1, first) : 0;
  const ellipsis = position ? "… " : "";
  const parts = spans.flatMap(([start, end]) => {
    const before = letters.slice(position, start).join("");
    position = end;
    return [before, <mark key={start}>{letters.slice(start, end).join("")}</mark>];
  });
  return (
    <>
      {ellipsis}
      {parts}
      {letters.slice(position).join("")}
    </>
  );
}

/** Finds a quotation's fragments in its chunk. Whitespace may differ, since a quotation can join lines. */
export function findQuoteSpans(quote: string, text: string): TextSpan[] {
  const spans: TextSpan[] = [];
  for (const fragment of quote.split(" … ").filter((part) => part.trim())) {
    const words = fragment.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
    const match = new RegExp(words.replace(/\s+/g, "\\s+")).exec(text);
    if (match) {
      const start = Array.from(text.slice(0, match.index)).length;
      spans.push([start, start + Array.from(match[0]).length]);
    }
  }
  return spans.sort((a, b) => a[0] - b[0]).filter((span, index) => span[0] >= (spans[index - 1]?.[1] ?? 0));
}
