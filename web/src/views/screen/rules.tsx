/** The settings for what is never recorded, and for the recorder's use of processor and disk. */

import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { formatCount } from "../../format";
import { useAction } from "../../data";
import { Field, Form, selectOptions } from "../../components/form";
import { Section } from "../../components/section";
import { ErrorMessage, WhenLoaded } from "../../components/states";
import { saveOnChange, useSettings } from "../../settings";
import type { RecordingStatus, ScreenExclusion } from "../../types";

const KINDS = { app: "App", title: "Window title", site: "Site" };
const EXAMPLES = { app: "Signal", title: "Payslip", site: "bank.example" };

export function Exclusions({ rules }: { rules: ScreenExclusion[] }) {
  const action = useAction();
  const [kind, setKind] = useState<ScreenExclusion["kind"]>("app");
  return (
    <Section
      title="Never recorded"
      about="Password managers, private windows and stilltrue itself are always excluded. Add any app, site, or words in a window's title."
    >
      <Form
        class="inline excluding"
        onDone={({ pattern }, form) =>
          action.run(async () => {
            await callApi("POST", "/screen/exclusions", { kind, pattern });
            (form.elements.namedItem("pattern") as HTMLInputElement).value = "";
          })
        }
      >
        <select
          aria-label="Exclude by"
          onChange={(event) => setKind(event.currentTarget.value as ScreenExclusion["kind"])}
        >
          {selectOptions(KINDS, kind)}
        </select>
        <input name="pattern" aria-label="What to exclude" placeholder={EXAMPLES[kind]} autocomplete="off" required />
        <button class="primary" disabled={action.isBusy}>
          Exclude
        </button>
      </Form>
      <ErrorMessage error={action.error} />
      <ul class="rows" hidden={!rules.length}>
        {rules.map((rule) => (
          <li key={`${rule.kind} ${rule.pattern}`}>
            <div class="heading">
              <bdi>{rule.pattern}</bdi>
              <span class="origin">{KINDS[rule.kind]}</span>
            </div>
            <button
              aria-label={`Remove ${rule.pattern}`}
              onClick={() => action.run(() => callApi("POST", "/screen/exclusions", { ...rule, remove: true }))}
            >
              Remove
            </button>
          </li>
        ))}
      </ul>
      <p class="quiet">
        An exclusion holds from now on. What was recorded before stays until you <a href="/settings/forget">erase it</a>
        .
      </p>
    </Section>
  );
}

export function Limits({ recording }: { recording: RecordingStatus }) {
  const config = useSettings();
  const action = useAction();
  const megabytes = (recording.picture_bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 });
  return (
    <WhenLoaded loaded={config}>
      {(values) => {
        const field = (name: string, label: string, hint: string, mode: "numeric" | "text" = "numeric") => (
          <Field label={label} hint={hint}>
            <input
              key={values[name]}
              defaultValue={values[name]}
              inputMode={mode}
              onChange={saveOnChange(action, name)}
            />
          </Field>
        );
        return (
          <Section title="What recording may take" about="A change is saved at once. An empty field gets its default.">
            <div class="fields">
              {field("capture.cpu_percent", "Processor, in percent", "Of one core, over time")}
              {field("capture.idle_minutes", "Rest after, in minutes", "Without a key or the mouse")}
              <Field label="On battery">
                <select onChange={saveOnChange(action, "capture.on_battery")}>
                  {selectOptions(
                    { wait: "Frames wait for mains power", read: "Frames are read at once" },
                    values["capture.on_battery"],
                  )}
                </select>
              </Field>
              {field(
                "capture.picture_days",
                "Keep pictures, in days",
                "“never” for no limit. Their text stays",
                "text",
              )}
              {field("capture.picture_mb", "Disk for pictures, in MB", "The oldest go first")}
            </div>
            <ErrorMessage error={action.error} />
            <p class="quiet">
              The memory holds {formatCount(recording.frames, "frame")}, whose pictures take {megabytes} MB. Lowering a
              limit deletes the pictures that are over it.
            </p>
          </Section>
        );
      }}
    </WhenLoaded>
  );
}
