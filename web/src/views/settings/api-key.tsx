import { callApi } from "../../api";
import { useAction, useApiData } from "../../data";
import { Field, Form } from "../../components/form";
import { ErrorMessage } from "../../components/states";
import type { ProviderKeyStatus } from "../../types";

/** The form for a provider's API key. Renders nothing if the provider takes no key. */
export function ApiKey({ provider }: { provider: string }) {
  const action = useAction();
  const key = useApiData<ProviderKeyStatus[]>("/keys").data?.find((one) => one.provider === provider);
  if (!key) return null;
  const stored = key.in_keychain ? "One is in the system's keychain" : "None is in the system's keychain";
  return (
    <Form
      class="stack"
      onDone={(fields, form) => action.run(() => callApi("PUT", `/keys/${provider}`, fields).then(() => form.reset()))}
    >
      <Field
        label="API key"
        hint={key.in_environment ? `${stored}. ${key.variable} is set, and is used first` : stored}
      >
        <input name="key" type="password" autocomplete="off" required />
      </Field>
      <ErrorMessage error={action.error} />
      <div class="actions">
        <button disabled={action.isBusy}>Keep it in the keychain</button>
        {key.in_keychain && (
          <button type="button" class="danger" onClick={() => action.run(() => callApi("DELETE", `/keys/${provider}`))}>
            Remove it
          </button>
        )}
      </div>
    </Form>
  );
}
