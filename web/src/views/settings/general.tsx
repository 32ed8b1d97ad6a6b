import { counted } from "../../format";
import { useAction, useLoaded } from "../../live";
import { Field, options } from "../../parts/form";
import { Section } from "../../parts/section";
import { Failure, Notes, When } from "../../parts/states";
import { setTheme, showExample, theme, type Theme } from "../../session";
import { saving, useSettings } from "../../settings";
import type { Status } from "../../types";

export function General() {
  const config = useSettings();
  const status = useLoaded<Status>("/status");
  const action = useAction();
  return (
    <>
      <Section title="Preferences" about="A change is saved at once.">
        <When loaded={config}>
          {(values) => (
            <div class="fields">
              <Field label="Your name" hint="The author that “I” means">
                <input defaultValue={values["user.name"]} onChange={saving(action, "user.name")} />
              </Field>
              <Field label="Theme">
                <select onChange={(event) => setTheme(event.currentTarget.value as Theme)}>
                  {options({ system: "As the system", light: "Light", dark: "Dark" }, theme())}
                </select>
              </Field>
              <Field label="03/04/2026 means">
                <select onChange={saving(action, "time.date_order")}>
                  {options({ auto: "Ask when in doubt", dmy: "3 April", mdy: "March 4" }, values["time.date_order"])}
                </select>
              </Field>
              <Field label="A week starts on">
                <select onChange={saving(action, "time.week_start")}>
                  {options({ monday: "Monday", saturday: "Saturday", sunday: "Sunday" }, values["time.week_start"])}
                </select>
              </Field>
            </div>
          )}
        </When>
        <Failure error={action.error} />
      </Section>
      <Section title="This memory">
        <When loaded={status}>
          {(known) => (
            <>
              <ul class="rows">
                {Object.entries({
                  Holds: `${counted(known.chunks, "chunk")} in ${counted(known.documents, "document")}, ${counted(known.facts, "fact")}`,
                  Size: `${(known.bytes / 2 ** 20).toFixed(1)} MB`,
                  Folder: known.home,
                  Version: known.version,
                }).map(([name, value]) => (
                  <li key={name}>
                    <span class="quiet">{name}</span>
                    <span>{value}</span>
                  </li>
                ))}
              </ul>
              <Notes notes={known.notes} />
            </>
          )}
        </When>
        <div class="actions">
          <button onClick={() => showExample(true)}>Open the made-up example</button>
        </div>
      </Section>
    </>
  );
}
