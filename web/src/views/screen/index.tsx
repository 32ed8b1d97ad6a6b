import { withQuery } from "../../api";
import { useMemoryState } from "../../data";
import { Section } from "../../components/section";
import { EmptyState, MessageText, Spinner } from "../../components/states";
import { useRoute, useTitle } from "../../routing";
import { isInExample, showExample } from "../../session";
import "../../styles/screen.css";
import type { RecordingStatus } from "../../types";
import { Exclusions, Limits } from "./rules";
import { RecorderControls } from "./controls";
import { TimeByApp } from "./time";
import { Timeline } from "./timeline";

const TABS = Object.entries({
  "/screen": "Timeline",
  "/screen/time": "Time by app",
  "/screen/exclusions": "Exclusions",
  "/screen/limits": "Limits",
});

export function Screen({ isExample }: { isExample: boolean }) {
  useTitle("Screen");
  const { recording } = useMemoryState();
  return (
    <div class="page screen">
      <h1 class="unseen">Screen</h1>
      {isExample ? (
        <ExampleNotice />
      ) : recording ? (
        <ScreenTabs recording={recording} />
      ) : recording === null ? (
        <EmptyState title="The recorder's state is not known">
          <MessageText text="`stilltrue capture status` tells it, and `stilltrue capture stop` turns recording off." />
        </EmptyState>
      ) : (
        <Spinner />
      )}
    </div>
  );
}

function ScreenTabs({ recording }: { recording: RecordingStatus }) {
  const { path, values } = useRoute();
  const today = recording.now.slice(0, 10);
  const isDay = /^\d{4}-\d\d-\d\d$/.test(values.day ?? "") && Date.parse(values.day ?? "") > 0;
  const day = (isDay ? values.day : recording.last_frame?.slice(0, 10)) ?? today;
  function renderTab() {
    if (path === "/screen/exclusions") return <Exclusions rules={recording.exclusions} />;
    if (path === "/screen/limits") return <Limits recording={recording} />;
    if (!recording.frames) return <Introduction />;
    if (path === "/screen/time") return <TimeByApp day={day} today={today} />;
    return <Timeline day={day} today={today} gaps={recording.gaps} />;
  }
  return (
    <>
      <RecorderControls recording={recording} />
      <nav class="tabs" aria-label="Screen">
        {TABS.map(([link, name]) => (
          <a key={link} href={withQuery(link, { day: values.day })} aria-current={link === path ? "page" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      {renderTab()}
    </>
  );
}

function ExampleNotice() {
  return (
    <>
      <Section
        title="The example does not record"
        about={
          isInExample() ? (
            "Recording is started, paused and stopped in your own memory."
          ) : (
            <MessageText text="Nor can it see your own memory. `stilltrue capture status` tells whether that is recording." />
          )
        }
      >
        {isInExample() && (
          <div class="actions">
            <button onClick={() => showExample(false, "/screen")}>Leave the example</button>
          </div>
        )}
      </Section>
      <Introduction />
    </>
  );
}

function Introduction() {
  return (
    <section class="introduction">
      <h2>Find again whatever you have seen</h2>
      <dl>
        <dt>What is kept</dt>
        <dd>
          A picture when the screen changes, the text in it, and the app, window title and address. You can then search
          it, and ask about it.
        </dd>
        <dt>Where</dt>
        <dd>In your encrypted memory, on this computer. The text is read here too.</dd>
        <dt>Always excluded</dt>
        <dd>
          Password managers, private windows and stilltrue itself. You can{" "}
          <a href="/screen/exclusions">exclude other apps and sites</a> too.
        </dd>
        <dt>No sound</dt>
        <dd>Neither the microphone nor the speakers are recorded.</dd>
      </dl>
    </section>
  );
}
