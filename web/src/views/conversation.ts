/** The state of the open chat: its messages, and the answer in progress. */

import { useEffect, useRef, useState } from "preact/hooks";
import { postStream } from "../api";
import { useMemoryState, useApiData } from "../data";
import type { Answer, AnswerStream, ChatMessage, TraceEvent } from "../types";

export interface PendingAnswer {
  question: string;
  text: string;
  events: TraceEvent[];
  /** How many messages came before the question. */
  after: number;
  /** Why the request ended with no answer. */
  end?: Error | "stopped";
}

export interface AskOptions {
  incognito: boolean;
  web: boolean;
  /** The id of the trip that a request such as “skip the castle” refers to. */
  trip?: string;
}

/** `onStored` is called with the id of a new chat. */
export function useConversation(chat: string | undefined, onStored: (chat: string) => void) {
  const { refresh } = useMemoryState();
  const [turn, setTurn] = useState(0);
  const stored = useApiData<ChatMessage[]>(chat ? `/chats/${chat}?turn=${turn}` : null);
  // The messages as of the last answer. They are shown until the stored chat has loaded, and always when incognito.
  const [localMessages, setLocalMessages] = useState<Omit<ChatMessage, "time">[]>();
  const [pending, setPending] = useState<PendingAnswer>();
  const [latest, setLatest] = useState<Answer>();
  const abort = useRef<AbortController>(null);
  const answeredChat = useRef<string>(null);

  function reset() {
    abort.current?.abort();
    answeredChat.current = abort.current = null;
    setLocalMessages(undefined);
    setPending(undefined);
    setLatest(undefined);
  }
  useEffect(() => {
    if (chat !== answeredChat.current) reset();
  }, [chat]);
  useEffect(() => () => abort.current?.abort(), []);

  const all = chat && !stored.isOutOfDate ? (stored.data ?? []) : (localMessages ?? []);
  // A question may be stored before its answer is.
  const messages = pending ? all.slice(0, pending.after) : all;

  async function ask(question: string, options: AskOptions) {
    const controller = (abort.current = new AbortController());
    const update = (change: (old: PendingAnswer) => Partial<PendingAnswer>) =>
      abort.current === controller && setPending((old) => old && { ...old, ...change(old) });
    const onEvent = (event: TraceEvent) =>
      update((old) =>
        event.type === "text"
          ? { text: event.is_quotation ? "" : old.text + event.text }
          : { events: [...old.events, event] },
      );
    setPending({ question, text: "", events: [], after: all.length });
    try {
      const body = { question, chat: chat ?? answeredChat.current, ...options };
      const answer = await postStream<AnswerStream, "answer">("/ask", body, "answer", onEvent, controller.signal);
      const pair = [
        { role: "user", text: question, blocks: [], sources: [] },
        { role: "assistant", text: answer.text, blocks: answer.blocks, sources: answer.sources },
      ];
      answeredChat.current = answer.chat;
      setLocalMessages([...all, ...pair]);
      setTurn((count) => count + 1);
      setLatest(answer);
      setPending(undefined);
      if (!options.incognito && !chat) onStored(answer.chat);
      refresh();
    } catch (error) {
      update(() => ({ end: controller.signal.aborted ? "stopped" : (error as Error) }));
    }
  }

  const isLoading = Boolean(chat) && !localMessages && stored.isOutOfDate;
  const error = stored.isOutOfDate ? undefined : stored.error;
  const isBusy = Boolean(pending && !pending.end);
  return { messages, pending, latest, isLoading, isBusy, error, ask, reset, stop: () => abort.current?.abort() };
}

export type Conversation = ReturnType<typeof useConversation>;
