import { useState } from "preact/hooks";
import { call } from "../api";
import { day } from "../format";
import { useAction, useLoaded } from "../live";
import { Dialog } from "../parts/dialog";
import { Forgetting } from "../parts/forgetting";
import { Field, Form } from "../parts/form";
import { IconButton } from "../parts/icons";
import { Failure, When } from "../parts/states";
import type { Chat } from "../types";

const PAGE = 50;

export function Chats({ open, onGone }: { open?: string; onGone: () => void }) {
  const [limit, setLimit] = useState(PAGE);
  const loaded = useLoaded<Chat[]>(`/chats?limit=${limit}`);
  const [renamed, setRenamed] = useState<Chat>();
  const [doomed, setDoomed] = useState<Chat>();
  return (
    <>
      <When loaded={loaded}>
        {(chats) => (
          <ul class="chats">
            {chats.map((chat) => (
              <li key={chat.id} class={chat.id === open ? "is-open" : undefined}>
                <a href={`/chats/${chat.id}`} aria-current={chat.id === open ? "page" : undefined}>
                  <span class="one-line">{chat.title}</span>
                  <small>{day(chat.updated)}</small>
                </a>
                <IconButton name="edit" label="Rename chat" onClick={() => setRenamed(chat)} />
                <IconButton name="erase" label="Forget chat" onClick={() => setDoomed(chat)} />
              </li>
            ))}
            {!chats.length && <li class="none">Your chats will be listed here.</li>}
            {chats.length === limit && (
              <li class="none">
                <button class="link" onClick={() => setLimit(limit + PAGE)}>
                  Show older chats
                </button>
              </li>
            )}
          </ul>
        )}
      </When>
      {renamed && <Renaming chat={renamed} onClose={() => setRenamed(undefined)} />}
      {doomed && (
        <Forgetting
          what={{ ids: [doomed.id] }}
          onClose={() => setDoomed(undefined)}
          onErased={() => doomed.id === open && onGone()}
        />
      )}
    </>
  );
}

function Renaming({ chat, onClose }: { chat: Chat; onClose: () => void }) {
  const action = useAction();
  return (
    <Dialog title="Rename this chat" onClose={onClose}>
      <Form
        class="stack"
        onDone={({ title = null }) => action.run(() => call("PATCH", `/chats/${chat.id}`, { title }).then(onClose))}
      >
        <Field label="Title">
          <input name="title" defaultValue={chat.title} autofocus />
        </Field>
        <Failure error={action.error} />
        <div class="actions">
          <button class="primary">Rename</button>
        </div>
      </Form>
    </Dialog>
  );
}
