import { useRef, useState, type MouseEvent } from 'react';
import { flushSync } from 'react-dom';
import type { ChatSummary } from './hooks/use-chats.js';
import { IconButton } from './icon-button.js';

interface Props {
  chat: ChatSummary;
  isCurrent: boolean;
  onOpen(): void;
  onRename(title: string): Promise<unknown>;
  onRemove(): void;
}

export function ChatRow({ chat: { id, title }, isCurrent, onOpen, onRename, onRemove }: Props) {
  const [isRenaming, setRenaming] = useState(false);
  const link = useRef<HTMLAnchorElement>(null);

  function stopRenaming() {
    flushSync(() => setRenaming(false));
    link.current?.focus();
  }

  async function rename(form: FormData) {
    await onRename(String(form.get('title')));
    stopRenaming();
  }

  function onClick(event: MouseEvent) {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    onOpen();
  }

  if (isRenaming) {
    return (
      <li>
        <form action={rename} onKeyDown={({ key }) => key === 'Escape' && stopRenaming()}>
          <input
            name="title"
            aria-label="Title"
            defaultValue={title}
            required
            autoFocus
            onFocus={({ target }) => target.select()}
          />
          <button>Save</button>
        </form>
      </li>
    );
  }
  return (
    <li>
      <a ref={link} href={`?chat=${id}`} aria-current={isCurrent && 'page'} onClick={onClick}>
        {title}
      </a>
      <IconButton icon="edit" label={`Rename ${title}`} onClick={() => setRenaming(true)} />
      <IconButton
        icon="remove"
        label={`Delete ${title}`}
        onClick={() => confirm(`Delete "${title}" for good?`) && onRemove()}
      />
    </li>
  );
}
