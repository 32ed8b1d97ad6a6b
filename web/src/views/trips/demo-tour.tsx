/** The bar that steps through the example's guided tour. */

import { useRef } from "preact/hooks";
import { withQuery, callApi } from "../../api";
import { useAction } from "../../data";
import { Icon } from "../../components/icons";
import { ErrorMessage } from "../../components/states";
import { useRoute } from "../../routing";
import type { DemoTourState } from "../../types";

// These steps happen in the chat, which on a narrow screen has a tab of its own.
const CHAT_STEPS = [2, 4];

const linkToStep = ({ trip, chat, step }: DemoTourState) =>
  withQuery(`/trips/${trip}${CHAT_STEPS.includes(step) ? "/chat" : ""}`, { chat });

export function DemoTourBar({ story, open }: { story: DemoTourState; open?: string }) {
  const { route } = useRoute();
  const action = useAction();
  const bar = useRef<HTMLElement>(null);
  const advance = () =>
    action.run(async () => {
      const next = await callApi<DemoTourState>("POST", "/story");
      // The button disappears, and the focus must not fall back to the top of the page.
      if (!next.next) bar.current?.focus({ preventScroll: true });
      if (next.trip) route(linkToStep(next), next.trip === open);
    });
  return (
    <section ref={bar} tabIndex={-1} class="story" aria-label="A made-up story">
      <div class="story-mark">
        A made-up story
        <span class="story-steps" role="img" aria-label={`Step ${story.step} of ${story.steps}`}>
          {Array.from({ length: story.steps }, (_, step) => (
            <span key={step} class={step < story.step ? "is-told" : undefined} />
          ))}
        </span>
      </div>
      <p role="status">{story.text}</p>
      {story.trip && story.trip !== open && (
        <a class="button" href={linkToStep(story)}>
          Open the trip
        </a>
      )}
      {story.next && (
        <button class="primary" aria-disabled={action.isBusy} onClick={action.isBusy ? undefined : advance}>
          {story.next}
          {action.isBusy ? <span class="spinner" /> : <Icon name="forward" />}
        </button>
      )}
      <ErrorMessage error={action.error} />
    </section>
  );
}
