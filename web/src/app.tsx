import type { ComponentChildren, ComponentType } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { formatCount, formatDay } from "./format";
import { MemoryStateContext, useMemoryState, useApiData, useMemoryPolling } from "./data";
import { Icon, type IconName } from "./components/icons";
import { lazy } from "./components/lazy";
import { LockSuggestion } from "./components/lock";
import { RecordingIndicator } from "./components/recording";
import { SourcePanel } from "./components/source-panel";
import { EmptyState, MessageText, Spinner } from "./components/states";
import { ApprovalAnnouncement, TaskBadge, useActiveTask } from "./components/active-task";
import { useRoute, useTitle } from "./routing";
import { isInExample, showExample } from "./session";
import type { MemoryStatus } from "./types";
import { Ask } from "./views/ask";
import { Facts } from "./views/facts";
import { Search } from "./views/search";
import { Settings } from "./views/settings";
import { Welcome } from "./views/welcome";

interface View {
  name: string;
  link: string;
  icon: IconName;
  at: RegExp;
  Component: ComponentType<{ isExample: boolean }>;
}

/** Only sets the title. `Shell` keeps the Ask view mounted itself. */
function AskPlaceholder() {
  useTitle("Ask");
  return null;
}

const Changes = lazy(async () => (await import("./views/changes")).Changes);
const Do = lazy(async () => (await import("./views/do")).Do);
const Projects = lazy(async () => (await import("./views/projects")).Projects);
const Screen = lazy(async () => (await import("./views/screen")).Screen);
const Trips = lazy(async () => (await import("./views/trips")).Trips);

const VIEWS: View[] = [
  { name: "Ask", link: "/", icon: "ask", at: /^\/(chats\/\w+)?$/, Component: AskPlaceholder },
  { name: "Do", link: "/do", icon: "do", at: /^\/do(\/task_\d+)?$/, Component: Do },
  { name: "Search", link: "/search", icon: "search", at: /^\/search$/, Component: Search },
  { name: "Facts", link: "/facts", icon: "facts", at: /^\/facts(\/inbox)?$/, Component: Facts },
  { name: "Changes", link: "/changes", icon: "changes", at: /^\/changes$/, Component: Changes },
  {
    name: "Projects",
    link: "/projects",
    icon: "projects",
    at: /^\/projects(\/(history|conversations|brief))?$/,
    Component: Projects,
  },
  {
    name: "Trips",
    link: "/trips",
    icon: "trips",
    at: /^\/trips(\/trip_\d+(\/(advice|wishes|chat))?)?$/,
    Component: Trips,
  },
  { name: "Screen", link: "/screen", icon: "screen", at: /^\/screen(\/(time|exclusions|limits))?$/, Component: Screen },
  { name: "Settings", link: "/settings", icon: "settings", at: /^\/settings(\/\w+)?$/, Component: Settings },
];

export function App() {
  const { known, error, live } = useMemoryPolling();
  if (error?.status === 401) {
    return (
      <StandalonePage title="Open stilltrue from its link">
        <MessageText text="This browser is not logged in. Run `stilltrue serve` in a terminal, and it opens a link that is." />
      </StandalonePage>
    );
  }
  if (!known) {
    return (
      <StandalonePage title={isInExample() ? "Setting up the example" : "stilltrue"}>
        {error ? <MessageText text={error.message} /> : <Spinner />}
      </StandalonePage>
    );
  }
  return (
    <MemoryStateContext.Provider value={live}>
      <Shell isExample={known.is_example} fault={error?.message} />
    </MemoryStateContext.Provider>
  );
}

function StandalonePage({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="alone">
      <img src="/icon.svg" alt="" width="48" height="48" />
      <h1>{title}</h1>
      <div class="quiet">{children}</div>
    </main>
  );
}

function Shell({ isExample, fault }: { isExample: boolean; fault?: string }) {
  const { path, route, values } = useRoute();
  const status = useApiData<MemoryStatus>("/status").data;
  const { now } = useMemoryState();
  const notices = status?.notices.length ?? 0;
  const view = VIEWS.find((candidate) => candidate.at.test(path));
  const main = useRef<HTMLElement>(null);
  const isFirstLoad = useRef(true);
  useEffect(() => {
    if (status && isFirstLoad.current && !status.chunks && path === "/") route("/welcome", true);
    if (status) isFirstLoad.current = false;
  }, [status, path, route]);
  useEffect(() => {
    // Move the focus so that a screen reader announces the new view, unless the view has focused a field.
    if (!isFirstLoad.current && !main.current?.contains(document.activeElement)) main.current?.focus();
  }, [view]);
  const isAsking = view?.Component === AskPlaceholder;
  const [lastAsk, setLastAsk] = useState<{ chat?: string }>();
  const chat = isAsking ? path.split("/")[2] : lastAsk?.chat;
  useEffect(() => {
    if (isAsking) setLastAsk({ chat });
  }, [isAsking, chat]);
  function onStored(storedChat: string) {
    if (location.pathname === "/") route(`/chats/${storedChat}${location.search}`, true);
    else setLastAsk({ chat: storedChat });
  }
  const activeTask = useActiveTask();
  /** The links to Ask and Do return to the chat or task that was open there. */
  function linkTo(candidate: View) {
    if (candidate.Component === AskPlaceholder && chat && !isAsking) return `/chats/${chat}`;
    return candidate.Component === Do && activeTask ? `/do/${activeTask.task}` : candidate.link;
  }
  const Component = view?.Component ?? (path === "/welcome" ? Welcome : NotFound);
  return (
    <div class="shell">
      <header class="rail">
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width="26" height="26" />
          stilltrue
        </a>
        <nav aria-label="Views">
          {VIEWS.map((candidate) => (
            <a key={candidate.name} href={linkTo(candidate)} aria-current={candidate === view ? "page" : undefined}>
              <Icon name={candidate.icon} />
              {candidate.name}
              {candidate.Component === Do && activeTask && <TaskBadge {...activeTask} />}
              {candidate.Component === Trips && notices > 0 && (
                <span class="count">
                  {notices}
                  <span class="unseen">{notices === 1 ? " notice" : " notices"}</span>
                </span>
              )}
            </a>
          ))}
        </nav>
        <ApprovalAnnouncement question={activeTask?.question} />
        <a class="indicating" href="/screen" aria-live="polite">
          <RecordingIndicator isExample={isExample} />
        </a>
        {status && <StatusSummary status={status} />}
      </header>
      <main ref={main} tabIndex={-1}>
        {fault && (
          <p class="banner is-bad" role="alert">
            <MessageText text={fault} />
          </p>
        )}
        {isExample && (
          <p class="banner">
            <span>A made-up example, on {formatDay(now)}. Nothing is kept.</span>
            {isInExample() && (
              <button class="link" onClick={() => showExample(false)}>
                Back to your memory
              </button>
            )}
          </p>
        )}
        {status && !isExample && !status.scope && <LockSuggestion keyMode={status.key} />}
        <Component isExample={isExample} />
        {(isAsking || lastAsk) && <Ask chat={chat} onStored={onStored} isShown={isAsking} isExample={isExample} />}
      </main>
      {values.show && <SourcePanel id={values.show} isExample={isExample} />}
    </div>
  );
}

function StatusSummary({ status }: { status: MemoryStatus }) {
  const failing = status.watches.filter((watch) => watch.error).length;
  return (
    <div class="health">
      {failing > 0 && (
        <a class="bad" href="/settings/sources">
          {formatCount(failing, "watched source")} failing
        </a>
      )}
      {Boolean(status.sync?.faults.length) && (
        <a class="bad" href="/settings/sync">
          Sync is failing
        </a>
      )}
      <span>
        {formatCount(status.chunks, "passage")} · {formatCount(status.facts, "fact")}
      </span>
      <span>{status.scope ? `Scope ${status.scope}` : status.sync ? "Encrypted" : "Encrypted, and local"}</span>
    </div>
  );
}

function NotFound() {
  useTitle("Not found");
  return (
    <div class="page">
      <h1>Not found</h1>
      <EmptyState title="There is no such view">
        <a href="/">Ask something</a>
      </EmptyState>
    </div>
  );
}
