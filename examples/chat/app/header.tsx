import { useEffect, useState } from 'react';
import type { Conversation, ConversationStatus } from 'rxclaude/operators';
import type { ConnectedSession } from 'rxclaude/web';
import { IconButton } from './icon-button.js';
import { Meters } from './meters.js';

const LABELS: Record<ConversationStatus | 'offline', string> = {
  idle: 'Ready',
  running: 'Working',
  awaiting_approval: 'Waiting for you',
  retrying: 'Retrying',
  compacting: 'Summarising',
  background: 'Working in the background',
  suspended: 'Paused',
  interrupted: 'Stopped',
  failed: 'Failed',
  offline: 'Connecting',
};

interface Props {
  title: string;
  session: ConnectedSession;
  conversation: Conversation | undefined;
}

export function Header({ title, session, conversation }: Props) {
  const [isConnected, setConnected] = useState(false);
  useEffect(() => {
    const subscription = session.connected$.subscribe(setConnected);
    return () => subscription.unsubscribe();
  }, [session]);
  const status = isConnected && conversation ? conversation.status : 'offline';

  return (
    <header>
      <IconButton icon="menu" label="Chats" popoverTarget="chats" />
      <h1>{title}</h1>
      <span role="status" className={`status ${status}`}>
        {LABELS[status]}
      </span>
      {conversation && <Meters info={conversation.info} costUsd={conversation.costUsd} />}
    </header>
  );
}
