import { useEffect, useState } from "preact/hooks";
import { withQuery } from "../api";
import { useMemoryState, useApiData } from "../data";
import { Dialog } from "../components/dialog";
import { Icon } from "../components/icons";
import { useRoute } from "../routing";
import { useSettings } from "../settings";
import type { HighlightedSearchResult } from "../types";
import { ChatList } from "./chats";
import { Composer } from "./composer";
import { useConversation, type AskOptions } from "./conversation";
import { QuestionButtons, Thread } from "./thread";

const EXAMPLE_QUESTIONS = [
  "What was that article about Rust error handling I read last month?",
  "Where did Ana want to meet last week?",
  "Do I need a visa for Norvale?",
  "Where did I live before?",
];

interface Props {
  chat?: string;
  onStored: (chat: string) => void;
  /**
   * The view stays mounted while hidden, so that an answer, a draft or an incognito chat survives a visit elsewhere.
   */
  isShown: boolean;
  isExample: boolean;
}

export function Ask({ chat, onStored, isShown, isExample }: Props) {
  const { route } = useRoute();
  const conversation = useConversation(chat, onStored);
  const [chosen, setOptions] = useState<AskOptions>({ incognito: false, web: false });
  const [isListing, setListing] = useState(false);
  const canSearchTheWeb = (useSettings().data?.["web.provider"] ?? "none") !== "none";
  const isNew = !chat && !conversation.messages.length && !conversation.pending;
  const options = { ...chosen, incognito: chosen.incognito && !chat };
  const ask = (question: string) => void conversation.ask(question, options);
  useEffect(() => setListing(false), [chat]);
  function startNewChat() {
    conversation.reset();
    route("/");
  }
  const newChat = (
    <button onClick={startNewChat}>
      <Icon name="add" />
      New chat
    </button>
  );
  const checkbox = (name: "incognito" | "web", label: string, isFixed = false) => (
    <label class="choice">
      <input
        type="checkbox"
        checked={options[name]}
        disabled={isFixed}
        onChange={(event) => setOptions({ ...options, [name]: event.currentTarget.checked })}
      />
      {label}
    </label>
  );
  const chats = <ChatList open={chat} onGone={startNewChat} />;
  return (
    <div class="ask" hidden={!isShown}>
      <nav class="ask-list" aria-label="Chats">
        {newChat}
        {chats}
      </nav>
      <div class={isNew ? "ask-main is-new" : "ask-main"}>
        <div class="ask-bar">
          <button onClick={() => setListing(true)}>
            <Icon name="chats" />
            Chats
          </button>
          {!isNew && newChat}
        </div>
        <Thread chat={chat} conversation={conversation} isShown={isShown} onAsk={ask}>
          <h1 class={isNew ? undefined : "unseen"}>{isNew ? "What would you like to know?" : "Chat"}</h1>
        </Thread>
        {conversation.error?.status !== 404 && (
          <Composer
            placeholder={isNew ? "Ask, or tell it something new" : "Ask a follow-up"}
            wantsFocus={isNew && isShown}
            onAsk={ask}
            onStop={conversation.isBusy ? conversation.stop : undefined}
          >
            {(isNew || options.incognito) && checkbox("incognito", "Incognito: store and learn nothing", !isNew)}
            {canSearchTheWeb && checkbox("web", "Search the web too")}
          </Composer>
        )}
        {isNew && isShown && (isExample ? <ExampleSuggestions onAsk={ask} /> : <SuggestedQuestions onAsk={ask} />)}
      </div>
      {isListing && (
        <Dialog title="Chats" isSidePanel onClose={() => setListing(false)}>
          {chats}
        </Dialog>
      )}
    </div>
  );
}

function ExampleSuggestions({ onAsk }: { onAsk: (question: string) => void }) {
  return (
    <>
      <QuestionButtons questions={EXAMPLE_QUESTIONS} onAsk={onAsk} />
      <a class="invitation card" href="/trips">
        <Icon name="trips" />
        <span class="heading">
          <strong>Follow a made-up trip to Kyoto</strong>
          <span class="quiet">Weeks pass, an entry rule changes, and the plan notices.</span>
        </span>
        <Icon name="forward" />
      </a>
    </>
  );
}

/** Suggests first questions from the titles of the latest chunks. */
function SuggestedQuestions({ onAsk }: { onAsk: (question: string) => void }) {
  const today = useMemoryState().now.slice(0, 10);
  const hits = useApiData<HighlightedSearchResult>(withQuery("/search", { until: today, limit: 30 })).data?.hits;
  if (hits?.length === 0) {
    return (
      <p class="quiet openers">
        Your memory is empty. <a href="/welcome">Add some files</a>, or tell it something, such as “I live in Lisbon.”
      </p>
    );
  }
  const titles = new Set(
    hits?.flatMap(({ title, outdated }) => (title && title.length < 60 && !outdated ? [title] : [])),
  );
  return (
    <QuestionButtons
      questions={[...titles].slice(0, 3).map((title) => `What do I know about ${title}?`)}
      onAsk={onAsk}
    />
  );
}
