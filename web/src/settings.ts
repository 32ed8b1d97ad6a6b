/** Reads and writes the memory's settings. */

import { callApi } from "./api";
import { useApiData } from "./data";

export const useSettings = () => useApiData<Record<string, string | undefined>>("/config");

/** Sets a setting, or with no value restores its default. */
export const setSetting = (name: string, value?: string) => callApi("PUT", `/config/${name}`, { value: value || null });

/** Returns a change handler that saves a field's value as the setting `name`. */
export const saveOnChange =
  (action: { run: (work: () => Promise<unknown>) => unknown }, name: string) => (event: Event) =>
    action.run(() => setSetting(name, (event.target as HTMLInputElement).value.trim()));
