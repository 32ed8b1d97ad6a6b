import type { ComponentChildren } from "preact";
import { useRoute } from "../routing";
import type { CitedSource, TextSpan } from "../types";

/** The quote and highlights of the last clicked link. They stay out of the URL, and so out of the browser's history. */
export const lastFollowedLink: { id?: string; source?: CitedSource; spans?: TextSpan[] } = {};

interface Props {
  id: string;
  source?: CitedSource;
  spans?: TextSpan[];
  class?: string;
  label?: string;
  children: ComponentChildren;
}

/** A link that opens a chunk or a fact in the side panel. */
export function SourceLink({ id, source, spans, label, children, ...rest }: Props) {
  const { linkWith, values, route } = useRoute();
  return (
    <a
      {...rest}
      href={linkWith({ show: id })}
      aria-label={label}
      title={label}
      onClick={(event) => {
        Object.assign(lastFollowedLink, { id, source, spans });
        if (!values.show) return;
        // The panel is already open, so replace its history entry.
        event.preventDefault();
        event.stopPropagation();
        route(linkWith({ show: id }), true);
      }}
    >
      {children}
    </a>
  );
}
