import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Icon } from "../components/icons";

interface Props {
  placeholder: string;
  wantsFocus?: boolean;
  onAsk: (question: string) => void;
  onStop?: () => void;
  /** Options that are shown under the field. */
  children?: ComponentChildren;
}

export function Composer({ placeholder, wantsFocus, onAsk, onStop, children }: Props) {
  const [draft, setDraft] = useState("");
  const field = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (wantsFocus) field.current?.focus();
  }, [wantsFocus]);
  function send(event: Event) {
    event.preventDefault();
    if (onStop || !draft.trim()) return;
    onAsk(draft.trim());
    setDraft("");
    field.current?.focus();
  }
  return (
    <form class="composer" onSubmit={send}>
      <div class="composer-box">
        <textarea
          ref={field}
          rows={1}
          aria-label="Your question"
          placeholder={placeholder}
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={(event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && send(event)}
        />
        <button class="primary round" type="button" aria-label={onStop ? "Stop" : "Send"} onClick={onStop ?? send}>
          <Icon name={onStop ? "stop" : "send"} />
        </button>
      </div>
      <div class="composer-options">{children}</div>
    </form>
  );
}
