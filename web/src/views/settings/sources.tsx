import { useState } from "preact/hooks";
import { callApi, postStream } from "../../api";
import { formatCount, formatDateTime } from "../../format";
import { useAction, useApiData } from "../../data";
import { DropZone, ImportJobList, useImportJobs, type LearnOptions } from "../../components/imports";
import { Field, Form, type FormFields } from "../../components/form";
import { Section } from "../../components/section";
import { ErrorMessage, MessageText, WhenLoaded } from "../../components/states";
import type { ActivityHistogram, ImportStream, Watch, WatchStream } from "../../types";

export function Sources() {
  const { jobs, start } = useImportJobs();
  const [{ learn, me }, setLearning] = useState<LearnOptions>({});
  const watches = useApiData<Watch[]>("/watches");
  const apps = Object.entries(useApiData<ActivityHistogram>("/activity").data?.apps ?? {});

  function add({ source = "", how, ...tie }: FormFields, form: HTMLFormElement) {
    start(source, async (onProgress, date_order) => {
      const what = { source: source.trim(), learn, me: learn && me ? [me] : [], date_order };
      if (how === "once") return postStream<ImportStream, "report">("/add", what, "report", onProgress);
      return (await postStream<WatchStream, "report">("/watches", { ...what, ...tie }, "report", onProgress)).report;
    });
    form.reset();
  }

  return (
    <>
      <Section title="Add">
        <DropZone start={start} learning={learn ? { learn, me } : {}} />
        <Form class="stack" onDone={add}>
          <div class="inline">
            <input
              name="source"
              aria-label="A path or a URL"
              placeholder="~/Documents/notes, or https://…"
              autocomplete="off"
              required
            />
            <button class="primary" name="how" value="watch">
              Watch
            </button>
            <button name="how" value="once">
              Add once
            </button>
          </div>
          <details>
            <summary>Options for a watched page</summary>
            <div class="fields">
              <Field label="Fetch it every" hint="Such as 15m, 6h or 1d">
                <input name="every" placeholder="1h" />
              </Field>
              <Field label="Part of the page" hint="A CSS selector, for a fact">
                <input name="select" placeholder="#hours" />
              </Field>
              <Field label="It is a fact about">
                <input name="subject" placeholder="Harbour bakery" />
              </Field>
              <Field label="And tells its">
                <input name="attribute" placeholder="opening hours" />
              </Field>
            </div>
          </details>
        </Form>
        <label class="choice">
          <input
            type="checkbox"
            checked={learn}
            onChange={(event) => setLearning({ learn: event.currentTarget.checked, me })}
          />
          Learn facts from my own messages in what I add
        </label>
        {learn && (
          <Field label="Your name or address, as the file has it" hint="Not needed for ChatGPT or Claude">
            <input value={me ?? ""} onInput={(event) => setLearning({ learn, me: event.currentTarget.value })} />
          </Field>
        )}
        <ImportJobList jobs={jobs} />
      </Section>
      <Section title="Watched" about="These are kept current while stilltrue runs.">
        <WhenLoaded loaded={watches}>
          {(all) =>
            all.length ? (
              <ul class="rows">
                {all.map((watch) => (
                  <WatchRow key={watch.id} watch={watch} />
                ))}
              </ul>
            ) : (
              <p class="quiet">Nothing is watched yet.</p>
            )
          }
        </WhenLoaded>
      </Section>
      {apps.length > 0 && (
        <Section title="By app">
          <ul class="rows">
            {apps.map(([app, count]) => (
              <li key={app}>
                <a href={`/search?app=${encodeURIComponent(app)}`}>{app}</a>
                <span class="quiet">{formatCount(count, "passage")}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function describeInterval(seconds: number | null) {
  if (seconds === null) return "On each change";
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, unitSeconds]) => seconds % unitSeconds === 0) ?? ["second", 1];
  return `Every ${formatCount(seconds / size, unit).replace(/^1 /, "")}`;
}

function WatchRow({ watch }: { watch: Watch }) {
  const action = useAction();
  const parts = [
    watch.subject && `${watch.subject} › ${watch.attribute ?? ""}`,
    describeInterval(watch.every),
    watch.succeeded ? `last read ${formatDateTime(watch.succeeded)}` : "not read yet",
  ];
  return (
    <li>
      <div class="heading">
        <span>{watch.location}</span>
        <span class="origin">{parts.filter(Boolean).join(" · ")}</span>
        {watch.error && (
          <span class="bad">
            <MessageText text={watch.error} />
          </span>
        )}
        <ErrorMessage error={action.error} />
      </div>
      <button disabled={action.isBusy} onClick={() => action.run(() => callApi("DELETE", `/watches/${watch.id}`))}>
        Stop watching
      </button>
    </li>
  );
}
