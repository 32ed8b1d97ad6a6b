import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { capitalize, formatCount, formatDateTime } from "../../format";
import { useApiData } from "../../data";
import { KeychainDialog, PassphraseDialog, RemoveLockDialog } from "../../components/lock";
import { Section } from "../../components/section";
import { MessageText, WhenLoaded } from "../../components/states";
import type { AssistantReadLogEntry, MemoryStatus, OutboundLogEntry } from "../../types";

const PAGE_SIZE = 10;
const LOCK_TITLES = {
  file: "Not locked",
  passphrase: "Locked with a passphrase",
  keychain: "Locked with the system's keychain",
};

export function Privacy() {
  const status = useApiData<MemoryStatus>("/status");
  return (
    <>
      <WhenLoaded loaded={status}>{(known) => <LockSection status={known} />}</WhenLoaded>
      <Section title="The screen" about="It is recorded only once you start that.">
        <a href="/screen/exclusions">Choose the apps, windows and sites that are never recorded</a>
      </Section>
      <LogSection<OutboundLogEntry>
        title="What has left this computer"
        about="Every request, without its content or keys."
        path="/outbound"
        none="Nothing has."
        row={(request) => [
          capitalize(request.purpose) + (request.count > 1 ? `, ${formatCount(request.count, "request")}` : ""),
          request.url,
        ]}
      />
      <LogSection<AssistantReadLogEntry>
        title="What assistants have read"
        about="Through MCP. `stilltrue mcp install` connects one."
        path="/reads"
        none="None has read anything."
        row={(read) => [
          `${read.assistant}: ${read.tool}${read.query ? ` “${read.query}”` : ""}`,
          `${formatCount(read.ids.length, "result")} · ${read.scope !== "all" ? `scope ${read.scope}` : "every scope"}`,
        ]}
      />
    </>
  );
}

function LockSection({ status }: { status: MemoryStatus }) {
  const [dialog, setDialog] = useState<MemoryStatus["key"]>();
  const close = () => setDialog(undefined);
  return (
    <Section title={LOCK_TITLES[status.key]} about={<MessageText text={status.protection} />}>
      <div class="actions">
        <button class={status.key === "file" ? "primary" : undefined} onClick={() => setDialog("passphrase")}>
          {status.key === "passphrase" ? "Change the passphrase…" : "Lock with a passphrase…"}
        </button>
        <button onClick={() => setDialog("keychain")}>
          {status.key === "keychain" ? "Make a new recovery key…" : "Use the system's keychain…"}
        </button>
        {status.key !== "file" && (
          <button class="danger" onClick={() => setDialog("file")}>
            Remove the lock…
          </button>
        )}
      </div>
      {dialog === "passphrase" && <PassphraseDialog keyMode={status.key} onClose={close} />}
      {dialog === "keychain" && <KeychainDialog keyMode={status.key} onClose={close} />}
      {dialog === "file" && <RemoveLockDialog keyMode={status.key} onClose={close} />}
    </Section>
  );
}

interface LogProps<Line> {
  title: string;
  about: string;
  path: string;
  none: string;
  row: (line: Line) => [ComponentChildren, ComponentChildren];
}

function LogSection<Line extends { time: string }>({ title, about, path, none, row }: LogProps<Line>) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const loaded = useApiData<Line[]>(`${path}?limit=${limit}`);
  return (
    <Section title={title} about={<MessageText text={about} />}>
      <WhenLoaded loaded={loaded}>
        {(lines) => (
          <>
            <ul class="rows" hidden={!lines.length}>
              {lines
                .toSorted((a, b) => Date.parse(b.time) - Date.parse(a.time))
                .map((line, index) => (
                  <li key={index}>
                    <div class="heading">
                      <span>{row(line)[0]}</span>
                      <span class="origin">{row(line)[1]}</span>
                    </div>
                    <time class="origin">{formatDateTime(line.time)}</time>
                  </li>
                ))}
            </ul>
            {!lines.length && <p>{none}</p>}
            {lines.length === limit && limit < 10_000 && (
              <div class="actions">
                <button onClick={() => setLimit(limit * 10)}>Show earlier ones</button>
              </div>
            )}
          </>
        )}
      </WhenLoaded>
    </Section>
  );
}
