import { useEffect, useState } from "preact/hooks";
import { callApi, type ApiError } from "../api";
import { slotName } from "../format";
import { useAction } from "../data";
import type { ErasureItem, ErasureReport } from "../types";
import { Dialog } from "./dialog";
import { ErasureItems } from "./erasure-items";
import { Form, type FormFields } from "./form";
import { EmptyState, ErrorMessage, Notes, WhenLoaded } from "./states";

interface Props {
  selection: object;
  /** Also erase what arrives while the preview is open. Forgetting the screen's last minutes needs this. */
  isUpToNow?: boolean;
  onClose: () => void;
  onErased?: (erasure: ErasureReport) => void;
}

const tickable = (erasure: ErasureReport) => erasure.items.filter((item) => item.reason !== "derived");

/** Previews an erasure, and erases only after the user confirms. */
export function ForgetDialog({ selection: initial, isUpToNow, onClose, onErased }: Props) {
  const [selection] = useState(initial);
  const [found, setFound] = useState<ErasureItem[]>();
  const [unticked, setUnticked] = useState<ReadonlySet<string>>(new Set());
  const [preview, setPreview] = useState<{ data?: ErasureReport; error?: ApiError; of?: ReadonlySet<string> }>({});
  const action = useAction();
  const only = found?.map((item) => item.id).filter((id) => !unticked.has(id));
  useEffect(() => {
    const abort = new AbortController();
    callApi<ErasureReport>("POST", "/forget", { ...selection, only, dry_run: true }, abort.signal).then(
      (data) => {
        setFound((first) => first ?? tickable(data));
        setPreview({ data, of: unticked });
      },
      (error: ApiError) => abort.signal.aborted || setPreview({ error }),
    );
    return () => abort.abort();
    // `only` comes from the first preview, which need not be fetched again when `only` is first set.
    // eslint-disable-next-line react-hooks/exhaustive-deps
  }, [selection, unticked]);
  const erase = ({ retract }: FormFields) =>
    action.run(async () => {
      const body = { ...selection, only: isUpToNow ? undefined : only, retract: Boolean(retract) };
      const erasure = await callApi<ErasureReport>("POST", "/forget", body);
      onClose();
      onErased?.(erasure);
    });
  return (
    <Dialog title="Forget for good?" onClose={onClose}>
      <WhenLoaded loaded={{ ...preview, isOutOfDate: false }}>
        {(erasure) =>
          erasure.summary || unticked.size ? (
            <Form class="stack" onDone={erase}>
              <p role="status">
                This erases <strong>{erasure.summary || "nothing"}</strong>. It cannot be undone, and does not reach
                your original files or backups.
              </p>
              <ErasureItems
                items={[...(found ?? []), ...erasure.items.filter((item) => item.reason === "derived")]}
                unticked={unticked}
                onChange={isUpToNow || (found?.length ?? 0) < 2 ? undefined : setUnticked}
              />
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
              {erasure.blocks && (
                <p class="quiet">
                  Later imports will leave out the sentences that have this text, apart from those that you untick. You
                  can end that under Settings, Forget.
                </p>
              )}
              <ErrorMessage error={action.error} />
              <div class="actions">
                <button class="primary danger" disabled={action.isBusy || preview.of !== unticked || !erasure.summary}>
                  {action.isBusy ? "Erasing…" : "Erase"}
                </button>
                <button type="button" onClick={onClose}>
                  Keep it
                </button>
              </div>
            </Form>
          ) : (
            <>
              <EmptyState title="Nothing matches">There is nothing to erase.</EmptyState>
              <Notes notes={erasure.notes} />
            </>
          )
        }
      </WhenLoaded>
    </Dialog>
  );
}
