import { useState } from "preact/hooks";
import { callApi } from "../api";
import { formatDay } from "../format";
import { useAction, useApiData } from "../data";
import { Dialog } from "../components/dialog";
import { ForgetDialog } from "../components/forget-dialog";
import { Field, Form } from "../components/form";
import { IconButton } from "../components/icons";
import { ErrorMessage, WhenLoaded } from "../components/states";
import type { Chat } from "../types";

const PAGE_SIZE = 50;

export function ChatList({ open, onGone }: { open?: string; onGone: () => void }) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const loaded = useApiData<Chat[]>(`/chats?limit=${limit}`);
  const [toRename, setToRename] = useState<Chat>();
  const [toForget, setToForget] = useState<Chat>();
  return (
    <>
      <WhenLoaded loaded={loaded}>
        {(chats) => (
          <ul class="chats">
            {chats.map((chat) => (
              <li key={chat.id} class={chat.id === open ? "is-open" : undefined}>
                <a href={`/chats/${chat.id}`} aria-current={chat.id === open ? "page" : undefined}>
                  <span class="one-line">{chat.title}</span>
                  <small>{formatDay(chat.updated)}</small>
                </a>
                <IconButton name="edit" label="Rename chat" onClick={() => setToRename(chat)} />
                <IconButton name="erase" label="Forget chat" onClick={() => setToForget(chat)} />
              </li>
            ))}
            {!chats.length && <li class="none">Your chats will be listed here.</li>}
            {chats.length === limit && (
              <li class="none">
                <button class="link" onClick={() => setLimit(limit + PAGE_SIZE)}>
                  Show older chats
                </button>
              </li>
            )}
          </ul>
        )}
      </WhenLoaded>
      {toRename && <RenameChatDialog chat={toRename} onClose={() => setToRename(undefined)} />}
      {toForget && (
        <ForgetDialog
          selection={{ ids: [toForget.id] }}
          onClose={() => setToForget(undefined)}
          onErased={() => toForget.id === open && onGone()}
        />
      )}
    </>
  );
}

function RenameChatDialog({ chat, onClose }: { chat: Chat; onClose: () => void }) {
  const action = useAction();
  return (
    <Dialog title="Rename this chat" onClose={onClose}>
      <Form
        class="stack"
        onDone={({ title = null }) => action.run(() => callApi("PATCH", `/chats/${chat.id}`, { title }).then(onClose))}
      >
        <Field label="Title">
          <input name="title" defaultValue={chat.title} autofocus />
        </Field>
        <ErrorMessage error={action.error} />
        <div class="actions">
          <button class="primary">Rename</button>
        </div>
      </Form>
    </Dialog>
  );
}
