import { useState } from "preact/hooks";
import { callApi } from "../../api";
import { useAction } from "../../data";
import { Field, Form, type FormFields } from "../../components/form";
import { Section } from "../../components/section";
import { ErrorMessage, MessageText, Spinner, WhenLoaded } from "../../components/states";
import { setSetting, useSettings } from "../../settings";
import { ApiKey } from "./api-key";
import type { HealthCheck, ModelList } from "../../types";

const hostedDescription = (variable: string) =>
  `Your question and the passages that bear on it are sent there. The key is read from \`${variable}\`, or else from the system's keychain.`;

const PROVIDERS: Record<string, [string, string]> = {
  none: ["No model", "Answers are quotations from your memory. Nothing leaves this computer."],
  llama: ["llama.cpp, on this computer", "stilltrue runs the server. `stilltrue models get` downloads a model for it."],
  ollama: ["Ollama", "It uses the Ollama that is running on this computer, unless you give another address."],
  openai: ["OpenAI", hostedDescription("OPENAI_API_KEY")],
  anthropic: ["Anthropic", hostedDescription("ANTHROPIC_API_KEY")],
  google: ["Google", hostedDescription("GEMINI_API_KEY")],
  qwen: ["Qwen", hostedDescription("DASHSCOPE_API_KEY")],
  "openai-compatible": ["Another OpenAI-compatible server", hostedDescription("STILLTRUE_API_KEY")],
};

export function Models() {
  const loaded = useSettings();
  const action = useAction();
  const [check, setCheck] = useState<HealthCheck>();
  const [names, setNames] = useState<string[]>([]);

  function choose(provider: string) {
    setCheck(undefined);
    setNames([]);
    void action.run(() => setSetting("model.provider", provider));
  }

  const test = (fields: FormFields) =>
    action.run(async () => {
      setCheck(undefined);
      for (const name of ["model.name", "model.fast_name", "model.base_url"]) await setSetting(name, fields[name]);
      setCheck(await callApi("POST", "/models/check"));
      const models = await callApi<ModelList>("GET", "/models");
      setNames(models.offered.length ? models.offered : models.local.map((model) => model.name));
    });

  return (
    <Section
      title="Language model"
      about="A model writes the answers, and code checks each sentence against its sources. It is optional."
    >
      <WhenLoaded loaded={loaded}>
        {(config) => {
          const provider = config["model.provider"] ?? "none";
          const field = (name: string, label: string, hint?: string) => (
            <Field label={label} hint={hint}>
              <input
                name={name}
                defaultValue={config[name]}
                list={name.endsWith("name") ? "models" : undefined}
                autocomplete="off"
                required={name === "model.base_url" && provider === "openai-compatible"}
              />
            </Field>
          );
          return (
            <>
              <Field label="Provider">
                <select value={provider} onChange={(event) => choose(event.currentTarget.value)}>
                  {Object.entries(PROVIDERS).map(([name, [label]]) => (
                    <option key={name} value={name}>
                      {label}
                    </option>
                  ))}
                </select>
              </Field>
              <p class="quiet">
                <MessageText text={PROVIDERS[provider]?.[1] ?? ""} />
              </p>
              <ApiKey key={`key of ${provider}`} provider={provider} />
              {provider !== "none" && (
                <Form key={provider} class="stack" onDone={test}>
                  <div class="fields">
                    {field("model.name", "Model", "A test fills in the names to choose from")}
                    {field("model.fast_name", "Cheaper model", "Optional, for routing and summaries")}
                  </div>
                  {provider !== "llama" &&
                    field(
                      "model.base_url",
                      "Address",
                      provider === "openai-compatible"
                        ? "Such as http://127.0.0.1:8080/v1"
                        : "Only if it is not the provider's usual one",
                    )}
                  <datalist id="models">
                    {names.map((name) => (
                      <option key={name} value={name} />
                    ))}
                  </datalist>
                  <div class="actions">
                    <button class="primary" disabled={action.isBusy}>
                      Save and test the connection
                    </button>
                  </div>
                </Form>
              )}
            </>
          );
        }}
      </WhenLoaded>
      {action.isBusy && !check && <Spinner label="Trying it" />}
      {check && (
        <p class={check.ok ? "success" : "failure"} role="status">
          <MessageText text={check.detail} />
        </p>
      )}
      <ErrorMessage error={action.error} />
    </Section>
  );
}
