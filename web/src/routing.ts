import { useLocation } from "preact-iso";
import { useEffect } from "preact/hooks";
import { withQuery } from "./api";

/** The current address, and links that change only some of its values. */
export function useRoute() {
  const { url, path, route } = useLocation();
  const values: Record<string, string | undefined> = Object.fromEntries(new URL(url, location.origin).searchParams);
  const linkWith = (changes: Record<string, string | null>) => withQuery(path, { ...values, ...changes });
  return { path, values, route, linkWith };
}

/** It names only the view, since a browser keeps titles in its history. */
export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · stilltrue`;
  }, [title]);
}
