import { useLocation } from "preact-iso";
import { useEffect } from "preact/hooks";
import { withQuery } from "./api";

/** Returns the current path and query values, and `linkWith`, which builds a link that changes some of the values. */
export function useRoute() {
  const { url, path, route } = useLocation();
  const values: Record<string, string | undefined> = Object.fromEntries(new URL(url, location.origin).searchParams);
  const linkWith = (changes: Record<string, string | null>) => withQuery(path, { ...values, ...changes });
  return { path, values, route, linkWith };
}

/** Sets the page's title. Pass only the view's name, since a browser keeps titles in its history. */
export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · stilltrue`;
  }, [title]);
}
