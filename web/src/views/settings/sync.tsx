import { useState } from "preact/hooks";
import { call, Refusal } from "../../api";
import { counted, moment } from "../../format";
import { useAction, useLoaded } from "../../live";
import { Dialog } from "../../parts/dialog";
import { Field, Form, type Fields } from "../../parts/form";
import { confirmed, Passphrase } from "../../parts/passphrase";
import { Section } from "../../parts/section";
import { Failure, Prose, When } from "../../parts/states";
import { setSetting } from "../../settings";
import type { SyncStatus } from "../../types";

export function Sync() {
  const status = useLoaded<SyncStatus | null>("/sync");
  return <When loaded={status}>{(known) => (known ? <Running status={known} /> : <SetUp />)}</When>;
}

function SetUp() {
  const action = useAction();
  const [remote, setRemote] = useState("");
  const [unknown, setUnknown] = useState<{ fields: Fields; problem: string }>();
  const join = (given: Fields) =>
    action.run(async () => {
      const fields = confirmed(given);
      try {
        await call("POST", "/sync", { ...fields, create: false });
      } catch (error) {
        if (!(error instanceof Refusal && error.code === "remote_not_initialized")) throw error;
        setUnknown({ fields, problem: String(error.parts.problem) });
      }
    });
  function create(fields: Fields) {
    setUnknown(undefined);
    void action.run(() => call("POST", "/sync", { ...fields, create: true }));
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
        <Passphrase label="Sync passphrase" hint="The same on every device. 8 characters or more" />
        <Failure error={action.error} />
        <div class="actions">
          <button class="primary" disabled={action.isBusy}>
            {action.isBusy ? "Syncing…" : "Start syncing"}
          </button>
        </div>
      </Form>
      {unknown && (
        <Dialog title="Start a new remote?" onClose={() => setUnknown(undefined)}>
          <div class="stack">
            <p>{unknown.problem}</p>
            <p>Start one only on your first device. If another device syncs already, give the address that it uses.</p>
            <div class="actions">
              <button onClick={() => setUnknown(undefined)}>Change the address</button>
              <button class="primary" onClick={() => create(unknown.fields)}>
                This is my first device
              </button>
            </div>
          </div>
        </Dialog>
      )}
    </Section>
  );
}

function Running({ status }: { status: SyncStatus }) {
  const syncing = useAction();
  const action = useAction();
  const [asking, setAsking] = useState<"passphrase" | "stop">();
  const close = () => setAsking(undefined);
  const sync = (repair: boolean) => syncing.run(() => call("POST", "/sync", { repair }));
  const last = status.last ? `Last synced ${moment(status.last)}` : "No sync has finished yet";
  const unsent = status.unsent ? ` ${counted(status.unsent, "change")} to send.` : "";
  return (
    <>
      <Section
        title={status.faults.length ? "Sync is failing" : "Sync is on"}
        about={`${last}, through ${status.remote}.${unsent}`}
      >
        {status.faults.map((fault) => (
          <p key={fault} class="failure" role="alert">
            <Prose text={fault} />
          </p>
        ))}
        {!status.faults.length && <Failure error={syncing.error} />}
        <div class="actions">
          <button class="primary" disabled={syncing.isBusy} onClick={() => sync(false)}>
            {syncing.isBusy ? "Syncing…" : "Sync now"}
          </button>
          <button disabled={syncing.isBusy} onClick={() => sync(true)}>
            Check and repair
          </button>
          <button onClick={() => setAsking("passphrase")}>Change the passphrase…</button>
          <button class="danger" onClick={() => setAsking("stop")}>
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
              <span class="origin">{device.sent ? `Last sent ${moment(device.sent)}` : "Nothing sent yet"}</span>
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
        {!asking && <Failure error={action.error} />}
      </Section>
      {asking === "passphrase" && (
        <Dialog title="Change the sync passphrase" onClose={close}>
          <Form
            class="stack"
            onDone={(fields) => action.run(async () => call("PUT", "/sync/passphrase", confirmed(fields)).then(close))}
          >
            <p>Your devices go on as they are. A new one will need the new passphrase.</p>
            <Passphrase label="New passphrase" isFirst />
            <Failure error={action.error} />
            <div class="actions">
              <button class="primary" disabled={action.isBusy}>
                Change it
              </button>
            </div>
          </Form>
        </Dialog>
      )}
      {asking === "stop" && (
        <Dialog title="Stop syncing this device?" onClose={close}>
          <Form class="stack" onDone={() => action.run(() => call("DELETE", "/sync"))}>
            <p>Nothing is deleted, here or on the remote. What you forget on other devices will stay on this one.</p>
            <Failure error={action.error} />
            <div class="actions">
              <button class="danger">Stop syncing</button>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  );
}
