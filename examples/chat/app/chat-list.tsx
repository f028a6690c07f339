import { useRef } from 'react';
import { resetFocus } from './actions.js';
import { ChatRow } from './chat-row.js';
import type { Chats } from './hooks/use-chats.js';

interface Props {
  chats: Chats;
  currentId: string;
  onOpen(id?: string): void;
}

/** A column on a wide screen, and a drawer on a narrow one. */
export function ChatList({ chats, currentId, onOpen }: Props) {
  const nav = useRef<HTMLElement>(null);

  function open(id?: string) {
    nav.current?.hidePopover();
    onOpen(id);
  }

  async function remove(id: string) {
    if (!(await chats.remove(id))) return;
    if (id === currentId) open();
    else resetFocus();
  }

  return (
    <nav id="chats" ref={nav} popover="auto" aria-label="Chats">
      <p className="brand">
        <span className="logo" aria-hidden>
          rx
        </span>
        rxclaude chat
      </p>
      <button onClick={() => open()}>New chat</button>
      {chats.problem && (
        <p className="failure" role="alert">
          {chats.problem}
        </p>
      )}
      <ul>
        {chats.list.map((chat) => (
          <ChatRow
            key={chat.id}
            chat={chat}
            isCurrent={chat.id === currentId}
            onOpen={() => open(chat.id)}
            onRename={(title) => chats.rename(chat.id, title)}
            onRemove={() => remove(chat.id)}
          />
        ))}
      </ul>
    </nav>
  );
}
