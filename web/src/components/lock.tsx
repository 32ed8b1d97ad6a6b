import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { callApi } from "../api";
import { useAction, useApiData } from "../data";
import type { LockOffer, MemoryStatus } from "../types";
import { Dialog } from "./dialog";
import { Field, Form, type FormFields } from "./form";
import { checkPassphrasesMatch, NewPassphraseFields } from "./passphrase";
import { ErrorMessage, WhenLoaded } from "./states";

interface Props {
  /** Where the key is kept now. */
  keyMode: MemoryStatus["key"];
  onClose: () => void;
}

/** Offers the keychain on first use. With no keychain, shows a banner saying that the key is in a file. */
export function LockSuggestion({ keyMode }: Pick<Props, "keyMode">) {
  // Load the offer once per key mode, since the recovery key must not change while it is shown.
  const offer = useApiData<LockOffer>("/lock/offer", keyMode).data;
  const [isClosed, setClosed] = useState(false);
  const action = useAction();
  const close = () => setClosed(true);
  const decline = () => action.run(() => callApi("DELETE", "/lock/offer").then(close));
  if (isClosed || !offer?.kind) return null;
  if (offer.recovery_key) {
    return (
      <LockChangeDialog
        title="Protect your memory"
        submit="Use the keychain"
        keyMode="file"
        onClose={close}
        send={() => callApi("POST", "/lock", { keychain: true, recovery_key: offer.recovery_key })}
        other={
          <button type="button" onClick={decline}>
            Do not ask again
          </button>
        }
      >
        <RecoveryKey value={offer.recovery_key} />
      </LockChangeDialog>
    );
  }
  return (
    <p class="banner">
      <span>The key is in a file beside the database, so any copy of the folder opens.</span>
      <a href="/settings/privacy">Lock it</a>
      <button class="link" onClick={decline}>
        Leave it
      </button>
    </p>
  );
}

export function PassphraseDialog(props: Props) {
  return (
    <LockChangeDialog
      {...props}
      title="Choose a passphrase"
      submit="Lock"
      send={(fields) => callApi("POST", "/lock", checkPassphrasesMatch(fields))}
    >
      <p>You will be asked for it each time stilltrue starts. If you lose it, nobody can recover your memory.</p>
      <NewPassphraseFields label="New passphrase" isFirst />
    </LockChangeDialog>
  );
}

export function KeychainDialog(props: Props) {
  const loaded = useApiData<string>("/lock/recovery-key", "once");
  return (
    <LockChangeDialog
      {...props}
      title="Save your recovery key"
      submit="Use the keychain"
      isWaiting={!loaded.data}
      send={(fields) => callApi("POST", "/lock", { ...fields, keychain: true, recovery_key: loaded.data })}
    >
      <WhenLoaded loaded={loaded}>{(value) => <RecoveryKey value={value} />}</WhenLoaded>
    </LockChangeDialog>
  );
}

export function RemoveLockDialog(props: Props) {
  return (
    <LockChangeDialog
      {...props}
      title="Remove the lock?"
      submit="Remove the lock"
      isDangerous
      send={(fields) => callApi("DELETE", "/lock", fields)}
    >
      <p>The key will be in a file beside the database, so any copy of the folder will open.</p>
    </LockChangeDialog>
  );
}

function RecoveryKey({ value }: { value: string }) {
  return (
    <>
      <p>
        With its key in the system's keychain, a copy of your memory's folder cannot be read. If the keychain is reset,
        or the folder goes to another computer, only this recovery key opens it.
      </p>
      <Field label="Your recovery key" hint="Keep it in a password manager or on paper. It is not shown again">
        <input readOnly value={value} spellcheck={false} onFocus={(event) => event.currentTarget.select()} />
      </Field>
      <label class="choice">
        <input type="checkbox" required />I have saved it
      </label>
    </>
  );
}

interface LockChangeProps extends Props {
  title: string;
  submit: string;
  isDangerous?: boolean;
  isWaiting?: boolean;
  /** An extra button beside the submit button. */
  other?: ComponentChildren;
  send: (fields: FormFields) => Promise<unknown>;
  children: ComponentChildren;
}

/** A dialog that changes the lock. It asks for the current lock's passphrase or recovery key. */
function LockChangeDialog({
  keyMode,
  title,
  submit,
  isDangerous,
  isWaiting,
  other,
  send,
  onClose,
  children,
}: LockChangeProps) {
  const action = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      <Form class="stack" onDone={(fields) => action.run(async () => send(fields).then(onClose))}>
        {children}
        {keyMode !== "file" && (
          <Field
            label={keyMode === "keychain" ? "Current recovery key" : "Current passphrase"}
            hint={keyMode === "keychain" ? "If you have lost it, stilltrue lock --keychain makes another" : undefined}
          >
            <input name="current" type="password" autocomplete="current-password" required />
          </Field>
        )}
        <ErrorMessage error={action.error} />
        <div class="actions">
          <button class={isDangerous ? "danger" : "primary"} disabled={Boolean(action.isBusy ?? isWaiting)}>
            {submit}
          </button>
          {other}
        </div>
      </Form>
    </Dialog>
  );
}
