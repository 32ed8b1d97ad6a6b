import type { ComponentChildren } from "preact";

export type FormFields = Record<string, string | undefined>;

interface Props {
  class?: string;
  onDone: (fields: FormFields, form: HTMLFormElement) => unknown;
  onInput?: () => void;
  children: ComponentChildren;
}

/** A form that passes `onDone` its non-empty fields, and the name and value of the button that was pressed. */
export function Form({ onDone, children, ...rest }: Props) {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        const entries = [...new FormData(event.currentTarget, event.submitter)].filter(([, value]) => value !== "");
        onDone(Object.fromEntries(entries) as FormFields, event.currentTarget);
      }}
    >
      {children}
    </form>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
      {hint && <small>{hint}</small>}
    </label>
  );
}

export const selectOptions = (labels: Record<string, string>, chosen?: string) =>
  Object.entries(labels).map(([value, label]) => (
    <option key={value} value={value} selected={value === chosen}>
      {label}
    </option>
  ));
