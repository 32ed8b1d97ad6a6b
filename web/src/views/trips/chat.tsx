/** The chat beside a trip. It is an ordinary chat, and is also listed under Ask. */

import { useEffect, useState } from "preact/hooks";
import { IconButton } from "../../components/icons";
import { useRoute } from "../../routing";
import { Composer } from "../composer";
import { useConversation } from "../conversation";
import { QuestionButtons, Thread } from "../thread";
import { stopsOf } from "./itinerary";
import type { Trip } from "../../types";

// Each trip's last chat, used when the URL names none. The value is `null` after "New chat".
const lastChats = new Map<string, string | null>();

export function useTripChatId(trip: string, first: string | null) {
  const { values, route, linkWith } = useRoute();
  const [, setChanges] = useState(0);
  const named = /^chat_\d+$/.test(values.chat ?? "") ? values.chat : undefined;
  useEffect(() => void (named && lastChats.set(trip, named)), [trip, named]);
  function setChat(chat: string | null) {
    lastChats.set(trip, chat);
    setChanges((count) => count + 1);
    // An answer may come after the user has moved on to another tab.
    const search = new URLSearchParams(location.search);
    if (chat) search.set("chat", chat);
    route(chat ? `${location.pathname}?${search.toString()}` : linkWith({ chat: null }), true);
  }
  return [named ?? (lastChats.has(trip) ? lastChats.get(trip) : first) ?? undefined, setChat] as const;
}

interface Props {
  trip: Trip;
  chat?: string;
  onChat: (chat: string | null) => void;
  isShown: boolean;
}

export function TripChat({ trip, chat, onChat, isShown }: Props) {
  const conversation = useConversation(chat, onChat);
  const isNew = !chat && !conversation.messages.length && !conversation.pending;
  const ask = (question: string) => void conversation.ask(question, { incognito: false, web: false, trip: trip.id });
  const sight = stopsOf(trip).find((stop) => stop.reasons.some((reason) => /^Open \d/.test(reason.text)));
  const suggestions = [
    `Do I need a visa for ${trip.legs[0]?.country ?? trip.legs[0]?.destination}?`,
    ...(sight ? [`When is ${sight.name} open?`] : []),
    "What changed?",
  ];
  function startNewChat() {
    conversation.reset();
    onChat(null);
  }
  return (
    <section class={isNew ? "trip-chat is-blank" : "trip-chat"} aria-label="Chat" hidden={!isShown}>
      <div class="trip-chat-head">
        <h2>Chat</h2>
        {!isNew && <IconButton name="add" label="New chat" onClick={startNewChat} />}
      </div>
      <div class="trip-chat-thread" tabIndex={isNew ? undefined : 0} role="group" aria-label="Messages">
        <Thread chat={chat} conversation={conversation} isShown={isShown} onAsk={ask}>
          {isNew && (
            <p class="quiet">
              Ask about the trip, or say “skip” or “add” and a place. Answers warm the pins that they use.
            </p>
          )}
          {isNew && <QuestionButtons questions={suggestions} onAsk={ask} />}
        </Thread>
      </div>
      {conversation.error?.status !== 404 && (
        <Composer
          placeholder="Ask, or change the plan"
          onAsk={ask}
          onStop={conversation.isBusy ? conversation.stop : undefined}
        />
      )}
    </section>
  );
}
