import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./icons";

interface Props {
  title: string;
  isSidePanel?: boolean;
  isWide?: boolean;
  /** Shown between the title and the close button. */
  headerExtra?: ComponentChildren;
  onClose: () => void;
  children: ComponentChildren;
}

/** A modal dialog that is open for as long as it is rendered. */
export function Dialog({ title, isSidePanel, isWide, headerExtra, onClose, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const [dialog, opener] = [element.current, document.activeElement];
    dialog?.showModal();
    return () => {
      dialog?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  return (
    <dialog
      ref={element}
      class={isSidePanel ? "sheet" : isWide ? "wide" : undefined}
      tabIndex={-1}
      aria-labelledby={heading}
      onCancel={(event) => {
        if (event.target !== element.current) return;
        event.preventDefault();
        onClose();
      }}
      onMouseDown={(event) => event.target === element.current && onClose()}
    >
      <div class="dialog">
        <div class="dialog-head">
          <h2 id={heading}>{title}</h2>
          {headerExtra}
          <IconButton name="close" label="Close" onClick={onClose} />
        </div>
        {children}
      </div>
    </dialog>
  );
}
