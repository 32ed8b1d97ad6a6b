import { useEffect, useState } from "preact/hooks";
import { callApi, type ApiError } from "../api";
import { isCurrent } from "../format";
import { useMemoryState } from "../data";
import type { Chunk, CitedSource, FactHistory } from "../types";

async function isOutdated(id: string) {
  if (id.startsWith("chunk")) return (await callApi<Chunk>("GET", `/show/${id}?neighbours=0`)).outdated;
  const { fact } = await callApi<FactHistory>("GET", `/facts/${id}`);
  return !fact || !isCurrent(fact);
}

/**
 * Returns the current state of an unstored answer's sources, or `undefined` once any was erased. The server cannot
 * erase or mark an incognito or stopped answer, so the page checks each citation itself.
 */
export function useCurrentSources(text: string, sources: CitedSource[]) {
  const { version } = useMemoryState();
  const [outdated, setOutdated] = useState<string[] | "erased">([]);
  useEffect(() => {
    const ids = [...new Set(text.match(/(?<=\[\[)(chunk|fact)_\d+(?=\]\])/g))];
    Promise.all(ids.map(isOutdated)).then(
      (flags) => setOutdated((old) => (old === "erased" ? old : ids.filter((_, index) => flags[index]))),
      (error: ApiError) => error.status === 404 && setOutdated("erased"),
    );
  }, [text, version]);
  if (outdated === "erased") return undefined;
  return sources.map((source) =>
    !source.outdated && outdated.includes(source.id) ? { ...source, outdated: true, standing: null } : source,
  );
}
