import { useEffect, useState } from 'react';
import type { Conversation, ConversationStatus } from 'rxclaude/operators';
import type { ConnectedSession } from 'rxclaude/web';

const LABELS: Record<ConversationStatus | 'offline', string> = {
  background: 'Working in the background',
  suspended: 'Paused',
  idle: 'Ready',
  running: 'Working',
  awaiting_approval: 'Waiting for you',
  retrying: 'Retrying',
  compacting: 'Summarising',
  interrupted: 'Stopped',
  failed: 'Failed',
  offline: 'Reconnecting',
};

/** The total, and a bar for each recent turn. */
function CostMeter({ conversation: { costUsd, turns } }: { conversation: Conversation }) {
  const recent = turns.slice(-12).map((turn) => turn.costUsd);
  const highest = Math.max(...recent, Number.MIN_VALUE);
  return (
    <div className="meter" title="The CLI's own estimate">
      <span className="bars" aria-hidden>
        {recent.map((usd, index) => (
          <i key={index} style={{ height: `${(100 * usd) / highest}%` }} />
        ))}
      </span>
      <b data-testid="cost">${costUsd.toFixed(4)}</b> spent
    </div>
  );
}

export function Header({ session, conversation }: { session: ConnectedSession; conversation: Conversation }) {
  const [isConnected, setConnected] = useState(true);
  useEffect(() => {
    const subscription = session.connected$.subscribe(setConnected);
    return () => subscription.unsubscribe();
  }, [session]);
  const status = isConnected ? conversation.status : 'offline';

  return (
    <header>
      <span className="logo">rx</span>
      <strong>rxclaude chat</strong>
      <span role="status" className={`status ${status}`}>
        {LABELS[status]}
      </span>
      <CostMeter conversation={conversation} />
      <a className="button" href="/">
        New chat
      </a>
    </header>
  );
}
