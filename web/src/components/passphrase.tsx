import { Field, type FormFields } from "./form";

/** Two fields in which a new passphrase is typed and repeated. */
export function NewPassphraseFields({
  label,
  hint = "8 characters or more",
  isFirst,
}: {
  label: string;
  hint?: string;
  isFirst?: boolean;
}) {
  return (
    <>
      <Field label={label} hint={hint}>
        <input
          name="passphrase"
          type="password"
          minLength={8}
          autocomplete="new-password"
          required
          autofocus={isFirst}
        />
      </Field>
      <Field label="Once more">
        <input name="again" type="password" autocomplete="new-password" required />
      </Field>
    </>
  );
}

export function checkPassphrasesMatch({ again, ...fields }: FormFields) {
  if (fields.passphrase !== again) throw new Error("The two passphrases differ. Type them again.");
  return fields;
}
