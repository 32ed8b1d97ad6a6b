/** The memory's settings, as `config` has them. */

import { callApi } from "./api";
import { useApiData } from "./data";

export const useSettings = () => useApiData<Record<string, string | undefined>>("/config");

/** With no value, it goes back to its default. */
export const setSetting = (name: string, value?: string) => callApi("PUT", `/config/${name}`, { value: value || null });

/** For a field whose change is saved at once. */
export const saveOnChange =
  (action: { run: (work: () => Promise<unknown>) => unknown }, name: string) => (event: Event) =>
    action.run(() => setSetting(name, (event.target as HTMLInputElement).value.trim()));
