/** The prompt that asks the user to approve a tool call. It shows all that the call would do, as plain text. */

import { useEffect, useId, useRef, useState } from "preact/hooks";
import { formatCount } from "../../format";
import { useAction } from "../../data";
import { ErrorMessage } from "../../components/states";
import { answerApproval } from "./run";
import type { ApprovalRequest, ApprovalResponse } from "../../types";

// Longer than a double click, which is half a second by default, and shorter than it takes to read a command.
const ARMING_MS = 800;
const DIFF_LINE_CLASSES: Record<string, string | undefined> = { "+": "is-added", "-": "is-removed", "@": "quiet" };

/** Returns false for a moment after the prompt appears, and after the window comes to the front. */
function useArmed() {
  const [isArmed, setArmed] = useState(false);
  useEffect(() => {
    let timer = 0;
    function wait() {
      setArmed(false);
      clearTimeout(timer);
      timer = setTimeout(() => setArmed(true), ARMING_MS);
    }
    wait();
    addEventListener("focus", wait);
    document.addEventListener("visibilitychange", wait);
    return () => {
      clearTimeout(timer);
      removeEventListener("focus", wait);
      document.removeEventListener("visibilitychange", wait);
    };
  }, []);
  return isArmed;
}

/** Use the approval's id as the `key`, so that neither focus nor readiness carries over to the next prompt. */
export function ApprovalPrompt({ approval, title }: { approval: ApprovalRequest; title: string }) {
  const { id, tool, effect, subject, detail, grant } = approval;
  const [element, heading, granted] = [useRef<HTMLElement>(null), useId(), useId()];
  const action = useAction();
  const isReady = useArmed() && !action.isBusy;
  useEffect(() => {
    element.current?.scrollIntoView({ block: "nearest" });
    // Focus the prompt and never a button, and do not take the focus from another control.
    if (document.activeElement?.matches("body, main, h1")) element.current?.focus({ preventScroll: true });
  }, [element]);
  const button = (response: ApprovalResponse, label: string) => (
    <button
      class={response === "once" ? "primary" : undefined}
      aria-disabled={!isReady}
      aria-describedby={response === "chat" ? granted : undefined}
      onKeyDown={(event) => event.repeat && event.key !== "Tab" && event.preventDefault()}
      onClick={(event) => isReady && event.detail < 2 && action.run(() => answerApproval(id, response))}
    >
      {label}
    </button>
  );
  const lines = subject.split("\n").length;
  return (
    <section class="approval stack" ref={element} tabIndex={-1} role="group" aria-labelledby={heading}>
      <p>
        <strong id={heading}>{title}</strong>{" "}
        <small>
          with {tool}
          {lines > 1 && `, in ${formatCount(lines, "line")}`}
        </small>
      </p>
      <pre class={effect === "shell" || tool === "fetch" ? "is-literal" : undefined}>{subject}</pre>
      {detail && (effect === "write" ? <Diff text={detail} /> : <p class="failure">{detail}</p>)}
      <div class="actions">
        {button("once", "Once")}
        {button("chat", "For this chat")}
        {button("no", "No")}
      </div>
      <small id={granted}>“For this chat” allows {grant}, until you revoke it.</small>
      <ErrorMessage error={action.error} />
    </section>
  );
}

function Diff({ text }: { text: string }) {
  return (
    <pre class="diff">
      {text.split("\n").map((line, index) => (
        <span key={index} class={index < 2 ? "quiet" : DIFF_LINE_CLASSES[line.charAt(0)]}>
          {line}
          {"\n"}
        </span>
      ))}
    </pre>
  );
}
