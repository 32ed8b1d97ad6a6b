import { useState } from "preact/hooks";
import { call, stream } from "../../api";
import { counted, moment } from "../../format";
import { useAction, useLoaded } from "../../live";
import { DropZone, Jobs, upload, useJobs, type Learning } from "../../parts/adding";
import { Field, Form, type Fields } from "../../parts/form";
import { Section } from "../../parts/section";
import { Failure, Prose, When } from "../../parts/states";
import type { Activity, AddReport, Progress, Watch } from "../../types";

export function Sources() {
  const { jobs, start } = useJobs();
  const [{ learn, me }, setLearning] = useState<Learning>({});
  const watches = useLoaded<Watch[]>("/watches");
  const apps = Object.entries(useLoaded<Activity>("/activity").data?.apps ?? {});

  function add({ source = "", how, ...tie }: Fields, form: HTMLFormElement) {
    start(source, async (onProgress, date_order) => {
      const what = { source: source.trim(), learn, me: learn && me ? [me] : [], date_order };
      if (how === "once") return stream<AddReport, Progress>("/add", what, "report", onProgress);
      return (await stream<{ report: AddReport }, Progress>("/watches", { ...what, ...tie }, "report", onProgress))
        .report;
    });
    form.reset();
  }

  return (
    <>
      <Section title="Add">
        <DropZone onFile={(file) => start(file.name, upload(file, learn ? { learn, me } : {}))} />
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
        <Jobs jobs={jobs} />
      </Section>
      <Section title="Watched" about="These are kept current while stilltrue runs.">
        <When loaded={watches}>
          {(all) =>
            all.length ? (
              <ul class="rows">
                {all.map((watch) => (
                  <Watched key={watch.id} watch={watch} />
                ))}
              </ul>
            ) : (
              <p class="quiet">Nothing is watched yet.</p>
            )
          }
        </When>
      </Section>
      {apps.length > 0 && (
        <Section title="By app">
          <ul class="rows">
            {apps.map(([app, count]) => (
              <li key={app}>
                <a href={`/search?app=${encodeURIComponent(app)}`}>{app}</a>
                <span class="quiet">{counted(count, "chunk")}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
    </>
  );
}

function howOften(seconds: number | null) {
  if (seconds === null) return "On each change";
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, one]) => seconds % one === 0) ?? ["second", 1];
  return `Every ${counted(seconds / size, unit).replace(/^1 /, "")}`;
}

function Watched({ watch }: { watch: Watch }) {
  const action = useAction();
  const parts = [
    watch.subject && `${watch.subject} › ${watch.attribute ?? ""}`,
    howOften(watch.every),
    watch.succeeded ? `last read ${moment(watch.succeeded)}` : "not read yet",
  ];
  return (
    <li>
      <div class="heading">
        <span>{watch.location}</span>
        <span class="origin">{parts.filter(Boolean).join(" · ")}</span>
        {watch.error && (
          <span class="bad">
            <Prose text={watch.error} />
          </span>
        )}
        <Failure error={action.error} />
      </div>
      <button disabled={action.isBusy} onClick={() => action.run(() => call("DELETE", `/watches/${watch.id}`))}>
        Stop watching
      </button>
    </li>
  );
}
