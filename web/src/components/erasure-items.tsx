/** The items that an erasure would delete, grouped by reason, each with a checkbox. */

import { useState } from "preact/hooks";
import { formatDay } from "../format";
import type { ErasureItem, ErasureReason } from "../types";

const PAGE_SIZE = 100;
const HEADINGS: Record<ErasureReason, string> = {
  named: "What you chose",
  text: "It is in the text",
  title: "It is in the title or heading, so the whole passage goes",
  author: "It is in the name of the author or app, so the whole passage goes",
  path: "It is in the path or address, so the whole passage goes",
  conditions: "Of that period or app",
  derived: "Made from those",
};

interface Props {
  items: ErasureItem[];
  unticked: ReadonlySet<string>;
  /** If omitted, no checkboxes are shown. */
  onChange?: (unticked: ReadonlySet<string>) => void;
}

export function ErasureItems({ items, unticked, onChange }: Props) {
  return (
    <>
      {Object.entries(HEADINGS).map(([reason, heading]) => {
        const groupItems = items.filter((item) => item.reason === reason);
        const change = reason === "derived" ? undefined : onChange;
        return (
          groupItems.length > 0 && (
            <Group key={reason} heading={heading} items={groupItems} unticked={unticked} onChange={change} />
          )
        );
      })}
    </>
  );
}

function Group({ heading, items, unticked, onChange }: Props & { heading: string }) {
  const [shown, setShown] = useState(PAGE_SIZE);
  function checkbox(groupItems: ErasureItem[]) {
    const ids = new Set(groupItems.map((item) => item.id));
    const ticked = groupItems.filter((item) => !unticked.has(item.id)).length;
    const others = [...unticked].filter((id) => !ids.has(id));
    return (
      onChange && (
        <input
          type="checkbox"
          checked={ticked === groupItems.length}
          indeterminate={ticked > 0 && ticked < groupItems.length}
          onChange={(event) => onChange(new Set(event.currentTarget.checked ? others : [...others, ...ids]))}
        />
      )
    );
  }
  return (
    <section class="erasure-group" aria-label={heading}>
      <label class="choice">
        {checkbox(items)}
        <strong>
          {heading} ({items.length.toLocaleString("en")})
        </strong>
      </label>
      <ul class="rows is-framed">
        {items.slice(0, shown).map((item) => (
          <li key={item.id}>
            <label class="choice">
              {checkbox([item])}
              <span>
                <span class="origin">
                  {[item.kind !== "chunk" && item.kind, item.origin, item.time && formatDay(item.time)]
                    .filter(Boolean)
                    .join(" · ")}
                </span>
                <span class="erasure-text">{item.text}</span>
              </span>
            </label>
          </li>
        ))}
        {items.length > shown && (
          <li>
            <button type="button" class="link" onClick={() => setShown(shown * 4)}>
              Show more of the other {(items.length - shown).toLocaleString("en")}
            </button>
          </li>
        )}
      </ul>
    </section>
  );
}
