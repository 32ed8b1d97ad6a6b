import { formatCount } from "../../format";
import { useAction, useApiData } from "../../data";
import { Field, selectOptions } from "../../components/form";
import { Section } from "../../components/section";
import { ErrorMessage, Notes, WhenLoaded } from "../../components/states";
import { setTheme, showExample, theme, type Theme } from "../../session";
import { saveOnChange, useSettings } from "../../settings";
import type { MemoryStatus } from "../../types";

export function General() {
  const config = useSettings();
  const status = useApiData<MemoryStatus>("/status");
  const action = useAction();
  return (
    <>
      <Section title="Preferences" about="A change is saved at once.">
        <WhenLoaded loaded={config}>
          {(values) => (
            <div class="fields">
              <Field label="Your name" hint="The author that “I” means">
                <input defaultValue={values["user.name"]} onChange={saveOnChange(action, "user.name")} />
              </Field>
              <Field label="Theme">
                <select onChange={(event) => setTheme(event.currentTarget.value as Theme)}>
                  {selectOptions({ system: "As the system", light: "Light", dark: "Dark" }, theme())}
                </select>
              </Field>
              <Field label="03/04/2026 means">
                <select onChange={saveOnChange(action, "time.date_order")}>
                  {selectOptions(
                    { auto: "Ask when in doubt", dmy: "3 April", mdy: "March 4" },
                    values["time.date_order"],
                  )}
                </select>
              </Field>
              <Field label="A week starts on">
                <select onChange={saveOnChange(action, "time.week_start")}>
                  {selectOptions(
                    { monday: "Monday", saturday: "Saturday", sunday: "Sunday" },
                    values["time.week_start"],
                  )}
                </select>
              </Field>
            </div>
          )}
        </WhenLoaded>
        <ErrorMessage error={action.error} />
      </Section>
      <Section title="This memory">
        <WhenLoaded loaded={status}>
          {(memory) => (
            <>
              <ul class="rows">
                {Object.entries({
                  Holds: `${formatCount(memory.chunks, "passage")} in ${formatCount(memory.documents, "document")}, ${formatCount(memory.facts, "fact")}`,
                  Size: `${(memory.bytes / 2 ** 20).toFixed(1)} MB`,
                  Folder: memory.home,
                  Version: memory.version,
                }).map(([name, value]) => (
                  <li key={name}>
                    <span class="quiet">{name}</span>
                    <span>{value}</span>
                  </li>
                ))}
              </ul>
              <Notes notes={memory.notes} />
            </>
          )}
        </WhenLoaded>
        <div class="actions">
          <button onClick={() => showExample(true)}>Open the made-up example</button>
        </div>
      </Section>
    </>
  );
}
