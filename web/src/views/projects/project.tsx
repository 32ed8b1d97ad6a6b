/** One project: its heading, its tabs, and the tabs that only show something. */

import { callApi, withQuery } from "../../api";
import { Icon } from "../../components/icons";
import { SourceLink } from "../../components/source-link";
import { EmptyState, ErrorMessage, MessageText, WhenLoaded } from "../../components/states";
import { useAction, useApiData, useMemoryState } from "../../data";
import { formatRecentTime } from "../../format";
import { useRoute } from "../../routing";
import type { FactBrief, ProjectDetails, ProjectSummary } from "../../types";
import { Entries } from "./entries";
import { History } from "./history";

const TABS = [
  { path: "/projects", name: "Current", Component: Entries },
  { path: "/projects/history", name: "History", Component: History },
  { path: "/projects/conversations", name: "Conversations", Component: Conversations },
  { path: "/projects/brief", name: "Brief", Component: Brief },
];

export function Project({ scope }: { scope: string }) {
  const { path } = useRoute();
  const loaded = useApiData<ProjectDetails>(withQuery("/project", { scope }));
  const summary = loaded.data?.summary;
  const Tab = TABS.find((tab) => tab.path === path)?.Component ?? Entries;
  return (
    <div class="page">
      <div class="heading">
        <a class="project-back" href="/projects">
          <Icon name="back" />
          All projects
        </a>
        <h1>{scope}</h1>
        {summary?.folders.map((folder) => (
          <span key={folder} class="origin">
            {folder}
          </span>
        ))}
        {summary && <Activity project={summary} />}
      </div>
      <WhenLoaded loaded={loaded}>
        {(project) => (
          <>
            <nav class="tabs project-tabs" aria-label="Project">
              {TABS.map((tab) => (
                <a
                  key={tab.path}
                  href={withQuery(tab.path, { scope })}
                  aria-current={tab.path === path ? "page" : undefined}
                >
                  {tab.name}
                </a>
              ))}
            </nav>
            <Tab project={project} />
          </>
        )}
      </WhenLoaded>
    </div>
  );
}

export function Activity({ project: { last_active, assistants } }: { project: ProjectSummary }) {
  const { now } = useMemoryState();
  const isToday = last_active?.slice(0, 10) === now.slice(0, 10);
  return (
    <span class="origin">
      {last_active ? `Last active ${isToday ? "today, " : ""}${formatRecentTime(last_active, now)}` : "No activity yet"}
      {assistants.length > 0 && ` · ${assistants.join(", ")}`}
    </span>
  );
}

function Conversations({ project: { summary, conversations } }: { project: ProjectDetails }) {
  const action = useAction();
  const { now } = useMemoryState();
  const setCapturing = (on: boolean) =>
    action.run(() => callApi("PUT", "/project/capture", { scope: summary.scope, on }));
  return (
    <>
      <section class="card project-capture">
        <div class="heading" role="status">
          <h2>Capture is {summary.is_capturing ? "on" : "off"}</h2>
          <p class="quiet">
            {summary.is_capturing
              ? "Assistants that are set up store this project's conversations as they go."
              : "New conversations are not stored. Assistants still get the brief."}
          </p>
        </div>
        <button onClick={() => setCapturing(!summary.is_capturing)}>
          Turn capture {summary.is_capturing ? "off" : "on"}
        </button>
      </section>
      <ErrorMessage error={action.error} />
      <ul class="rows is-framed">
        {conversations.map(({ chunk, title, assistant, time }) => (
          <li key={chunk} class="is-stacked">
            <div class="value is-sentence">
              <SourceLink id={chunk}>{title ?? "Untitled conversation"}</SourceLink>
              <span class="origin">
                {formatRecentTime(time, now)} · {assistant}
              </span>
            </div>
          </li>
        ))}
      </ul>
      {!conversations.length && (
        <EmptyState title="No conversations yet">
          <MessageText text="`stilltrue mcp install` sets an assistant up, and offers to import its past conversations." />
        </EmptyState>
      )}
    </>
  );
}

function Brief({ project: { summary } }: { project: ProjectDetails }) {
  const loaded = useApiData<FactBrief>(withQuery("/project/brief", { scope: summary.scope }));
  return (
    <WhenLoaded loaded={loaded}>
      {(brief) => (
        <>
          <p class="quiet">An assistant gets this text when its next conversation in this project starts.</p>
          {brief.more && <p class="note">Not everything fits. Pin what must never be cut.</p>}
          <pre class="card project-brief">{brief.text}</pre>
        </>
      )}
    </WhenLoaded>
  );
}
