import type { ComponentChildren } from "preact";
import { useRoute } from "../routing";
import type { CitedSource, TextSpan } from "../types";

/** What the link that was last followed knew of its source. Text is kept out of the address, and so of the history. */
export const lastFollowedLink: { id?: string; source?: CitedSource; spans?: TextSpan[] } = {};

interface Props {
  id: string;
  source?: CitedSource;
  spans?: TextSpan[];
  class?: string;
  label?: string;
  children: ComponentChildren;
}

/** A link that opens a chunk or a fact beside the view. */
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
        // Inside the sheet, one takes the place of the other.
        event.preventDefault();
        event.stopPropagation();
        route(linkWith({ show: id }), true);
      }}
    >
      {children}
    </a>
  );
}
