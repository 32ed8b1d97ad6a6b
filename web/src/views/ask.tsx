import { useEffect, useState } from "preact/hooks";
import { address } from "../api";
import { useLive, useLoaded } from "../live";
import { Dialog } from "../parts/dialog";
import { Icon } from "../parts/icons";
import { usePlace } from "../place";
import { useSettings } from "../settings";
import type { SearchResult } from "../types";
import { Chats } from "./chats";
import { Composer } from "./composer";
import { useConversation, type Options } from "./conversation";
import { Questions, Thread } from "./thread";

const OF_THE_EXAMPLE = [
  "What was that article about Rust error handling I read last month?",
  "Where did Ana want to meet last week?",
  "Do I need a visa for Norvale?",
  "Where did I live before?",
];

interface Props {
  chat?: string;
  onStored: (chat: string) => void;
  /** It stays behind the other views, so that an answer, a draft or an incognito chat outlasts a look at them. */
  isShown: boolean;
  isExample: boolean;
}

export function Ask({ chat, onStored, isShown, isExample }: Props) {
  const { route } = usePlace();
  const talk = useConversation(chat, onStored);
  const [chosen, setOptions] = useState<Options>({ incognito: false, web: false });
  const [isListing, setListing] = useState(false);
  const canSearchTheWeb = (useSettings().data?.["web.provider"] ?? "none") !== "none";
  const isNew = !chat && !talk.messages.length && !talk.pending;
  const options = { ...chosen, incognito: chosen.incognito && !chat };
  const ask = (question: string) => void talk.ask(question, options);
  useEffect(() => setListing(false), [chat]);
  function startAfresh() {
    talk.reset();
    route("/");
  }
  const newChat = (
    <button onClick={startAfresh}>
      <Icon name="add" />
      New chat
    </button>
  );
  const choice = (name: "incognito" | "web", label: string, isFixed = false) => (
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
  const chats = <Chats open={chat} onGone={startAfresh} />;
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
        <Thread chat={chat} talk={talk} isShown={isShown} onAsk={ask}>
          <h1 class={isNew ? undefined : "unseen"}>{isNew ? "What would you like to know?" : "Chat"}</h1>
        </Thread>
        {talk.error?.status !== 404 && (
          <Composer
            placeholder={isNew ? "Ask, or tell it something new" : "Ask a follow-up"}
            wantsFocus={isNew && isShown}
            onAsk={ask}
            onStop={talk.isBusy ? talk.stop : undefined}
          >
            {(isNew || options.incognito) && choice("incognito", "Incognito: store and learn nothing", !isNew)}
            {canSearchTheWeb && choice("web", "Search the web too")}
          </Composer>
        )}
        {isNew && isShown && (isExample ? <OfTheExample onAsk={ask} /> : <Openers onAsk={ask} />)}
      </div>
      {isListing && (
        <Dialog title="Chats" isSheet onClose={() => setListing(false)}>
          {chats}
        </Dialog>
      )}
    </div>
  );
}

function OfTheExample({ onAsk }: { onAsk: (question: string) => void }) {
  return (
    <>
      <Questions questions={OF_THE_EXAMPLE} onAsk={onAsk} />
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

/** First questions that the latest chunks can answer. */
function Openers({ onAsk }: { onAsk: (question: string) => void }) {
  const today = useLive().now.slice(0, 10);
  const hits = useLoaded<SearchResult>(address("/search", { until: today, limit: 30 })).data?.hits;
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
    <Questions questions={[...titles].slice(0, 3).map((title) => `What do I know about ${title}?`)} onAsk={onAsk} />
  );
}
