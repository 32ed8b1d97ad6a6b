import { useState } from "preact/hooks";
import { callApi, ApiError } from "../../api";
import { formatCount, formatDateTime } from "../../format";
import { useAction, useApiData } from "../../data";
import { Dialog } from "../../components/dialog";
import { Field, Form, type FormFields } from "../../components/form";
import { checkPassphrasesMatch, NewPassphraseFields } from "../../components/passphrase";
import { Section } from "../../components/section";
import { ErrorMessage, MessageText, WhenLoaded } from "../../components/states";
import { setSetting } from "../../settings";
import type { SyncStatus } from "../../types";

export function Sync() {
  const status = useApiData<SyncStatus | null>("/sync");
  return (
    <WhenLoaded loaded={status}>{(known) => (known ? <SyncOverview status={known} /> : <SyncSetup />)}</WhenLoaded>
  );
}

function SyncSetup() {
  const action = useAction();
  const [remote, setRemote] = useState("");
  const [missingRemote, setMissingRemote] = useState<{ fields: FormFields; problem: string }>();
  const join = (submitted: FormFields) =>
    action.run(async () => {
      const fields = checkPassphrasesMatch(submitted);
      try {
        await callApi("POST", "/sync", { ...fields, create: false });
      } catch (error) {
        if (!(error instanceof ApiError && error.code === "remote_not_initialized")) throw error;
        setMissingRemote({ fields, problem: String(error.parts.problem) });
      }
    });
  function create(fields: FormFields) {
    setMissingRemote(undefined);
    void action.run(() => callApi("POST", "/sync", { ...fields, create: true }));
  }
  return (
    <Section
      title="Sync is off"
      about="Keep one memory on all your devices. Everything is encrypted before it leaves this one."
    >
      <Form class="stack" onDone={join}>
        <Field label="Where" hint="A folder such as ~/Dropbox/stilltrue, s3://bucket, or a relay's https:// address">
          <input name="remote" required spellcheck={false} onInput={(event) => setRemote(event.currentTarget.value)} />
        </Field>
        {/^\s*https?:/i.test(remote) && (
          <Field label="The relay's token">
            <input name="token" type="password" autocomplete="off" required />
          </Field>
        )}
        <NewPassphraseFields label="Sync passphrase" hint="The same on every device. 8 characters or more" />
        <ErrorMessage error={action.error} />
        <div class="actions">
          <button class="primary" disabled={action.isBusy}>
            {action.isBusy ? "Syncing…" : "Start syncing"}
          </button>
        </div>
      </Form>
      {missingRemote && (
        <Dialog title="Start a new remote?" onClose={() => setMissingRemote(undefined)}>
          <div class="stack">
            <p>{missingRemote.problem}</p>
            <p>Start one only on your first device. If another device syncs already, give the address that it uses.</p>
            <div class="actions">
              <button onClick={() => setMissingRemote(undefined)}>Change the address</button>
              <button class="primary" onClick={() => create(missingRemote.fields)}>
                This is my first device
              </button>
            </div>
          </div>
        </Dialog>
      )}
    </Section>
  );
}

function SyncOverview({ status }: { status: SyncStatus }) {
  const syncing = useAction();
  const action = useAction();
  const [dialog, setDialog] = useState<"passphrase" | "stop">();
  const close = () => setDialog(undefined);
  const sync = (repair: boolean) => syncing.run(() => callApi("POST", "/sync", { repair }));
  const last = status.last ? `Last synced ${formatDateTime(status.last)}` : "No sync has finished yet";
  const unsent = status.unsent ? ` ${formatCount(status.unsent, "change")} to send.` : "";
  return (
    <>
      <Section
        title={status.faults.length ? "Sync is failing" : "Sync is on"}
        about={`${last}, through ${status.remote}.${unsent}`}
      >
        {status.faults.map((fault) => (
          <p key={fault} class="failure" role="alert">
            <MessageText text={fault} />
          </p>
        ))}
        {!status.faults.length && <ErrorMessage error={syncing.error} />}
        <div class="actions">
          <button class="primary" disabled={syncing.isBusy} onClick={() => sync(false)}>
            {syncing.isBusy ? "Syncing…" : "Sync now"}
          </button>
          <button disabled={syncing.isBusy} onClick={() => sync(true)}>
            Check and repair
          </button>
          <button onClick={() => setDialog("passphrase")}>Change the passphrase…</button>
          <button class="danger" onClick={() => setDialog("stop")}>
            Stop syncing…
          </button>
        </div>
      </Section>
      <Section
        title="Devices"
        about={status.devices.length === 1 && "No other device is here yet. Give each the same remote and passphrase."}
      >
        <ul class="rows">
          {status.devices.map((device) => (
            <li key={device.id}>
              <span>
                {device.name}
                {device.is_this && " (this one)"}
              </span>
              <span class="origin">
                {device.sent ? `Last sent ${formatDateTime(device.sent)}` : "Nothing sent yet"}
              </span>
            </li>
          ))}
        </ul>
      </Section>
      <Section
        title="The screen"
        about="Its pictures never leave this device. What was sent stays until you forget it."
      >
        <label class="choice">
          <input
            type="checkbox"
            checked={status.screen}
            onChange={({ currentTarget: { checked } }) =>
              action.run(() => setSetting("sync.screen", checked ? "on" : "off"))
            }
          />
          Send screen text, and the answers that read it
        </label>
        {!dialog && <ErrorMessage error={action.error} />}
      </Section>
      {dialog === "passphrase" && (
        <Dialog title="Change the sync passphrase" onClose={close}>
          <Form
            class="stack"
            onDone={(fields) =>
              action.run(async () => callApi("PUT", "/sync/passphrase", checkPassphrasesMatch(fields)).then(close))
            }
          >
            <p>Your devices go on as they are. A new one will need the new passphrase.</p>
            <NewPassphraseFields label="New passphrase" isFirst />
            <ErrorMessage error={action.error} />
            <div class="actions">
              <button class="primary" disabled={action.isBusy}>
                Change it
              </button>
            </div>
          </Form>
        </Dialog>
      )}
      {dialog === "stop" && (
        <Dialog title="Stop syncing this device?" onClose={close}>
          <Form class="stack" onDone={() => action.run(() => callApi("DELETE", "/sync"))}>
            <p>Nothing is deleted, here or on the remote. What you forget on other devices will stay on this one.</p>
            <ErrorMessage error={action.error} />
            <div class="actions">
              <button class="danger">Stop syncing</button>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}
