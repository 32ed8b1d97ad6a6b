import { useEffect, useState } from "preact/hooks";
import { call, type Refusal } from "../api";
import { counted, slotName } from "../format";
import { useAction } from "../live";
import type { Erasure } from "../types";
import { Dialog } from "./dialog";
import { Form, type Fields } from "./form";
import { Origin } from "./passage";
import { Empty, Failure, Notes, When } from "./states";

const MOST_SHOWN = 5;
const NOUNS: Record<string, string | undefined> = {
  messages: "chat message",
  requests: "logged URL",
  aliases: "aliased name",
  titles: "chat title",
  watches: "watched source",
  queries: "logged question",
  spans: "time span",
  stops: "planned stop",
  tasks: "task log",
  rules: "permission pattern",
};

export const tally = (erasure: Erasure) =>
  Object.entries(erasure.counts)
    .flatMap(([name, count]) => (count ? [counted(count, NOUNS[name] ?? name.replace(/s$/, ""))] : []))
    .join(", ");

interface Props {
  what: object;
  onClose: () => void;
  onErased?: (erasure: Erasure) => void;
}

/** Nothing is erased before the user has seen what will go. */
export function Forgetting({ what: given, onClose, onErased }: Props) {
  const [what] = useState(given);
  const [preview, setPreview] = useState<{ data?: Erasure; error?: Refusal }>({});
  const action = useAction();
  useEffect(() => {
    call<Erasure>("POST", "/forget", { ...what, dry_run: true }).then(
      (data) => setPreview({ data }),
      (error: Refusal) => setPreview({ error }),
    );
  }, [what]);
  const erase = ({ retract }: Fields) =>
    action.run(async () => {
      const erasure = await call<Erasure>("POST", "/forget", { ...what, retract: Boolean(retract) });
      onClose();
      onErased?.(erasure);
    });
  return (
    <Dialog title="Forget for good?" onClose={onClose}>
      <When loaded={{ ...preview, isBehind: false }}>
        {(erasure) =>
          tally(erasure) ? (
            <Form class="stack" onDone={erase}>
              <Preview erasure={erasure} />
              <Failure error={action.error} />
              <div class="actions">
                <button class="primary danger" disabled={action.isBusy}>
                  {action.isBusy ? "Erasing…" : "Erase"}
                </button>
                <button type="button" onClick={onClose}>
                  Keep it
                </button>
              </div>
            </Form>
          ) : (
            <Empty title="Nothing matches">There is nothing to erase.</Empty>
          )
        }
      </When>
    </Dialog>
  );
}

function Preview({ erasure }: { erasure: Erasure }) {
  const more = (erasure.counts.chunks ?? 0) - MOST_SHOWN;
  return (
    <>
      <p>
        This erases <strong>{tally(erasure)}</strong>. It cannot be undone, and does not reach your original files or
        backups.
      </p>
      {erasure.chunks.length > 0 && (
        <ul class="rows is-framed">
          {erasure.chunks.slice(0, MOST_SHOWN).map((chunk) => (
            <li key={chunk.id} class="is-stacked">
              <Origin chunk={chunk} />
              <span class="one-line">{chunk.text}</span>
            </li>
          ))}
          {more > 0 && <li class="quiet">And {more.toLocaleString("en")} more.</li>}
        </ul>
      )}
      {erasure.revived.length > 0 && (
        <label class="choice">
          <input type="checkbox" name="retract" />
          <span>
            Also end what would then hold again:{" "}
            {erasure.revived.map((fact) => `${slotName(fact)}: ${fact.value ?? fact.text}`).join("; ")}
          </span>
        </label>
      )}
      <Notes notes={erasure.notes} />
    </>
  );
}
