import { useEffect, type KeyboardEvent } from 'react';
import type { QueuedPrompt } from 'rxclaude/operators';
import { resetFocus, useActions } from './actions.js';
import type { Draft } from './hooks/use-draft.js';

interface Props {
  draft: Draft;
  isBusy: boolean;
  queued: readonly QueuedPrompt[];
  onType(text: string): void;
  onSend(): void;
}

export function Composer({ draft, isBusy, queued, onType, onSend }: Props) {
  const actions = useActions();
  const isBlank = !draft.text.trim();
  useEffect(resetFocus, []);

  function send(when: 'next-turn' | 'next-step') {
    if (isBlank) return;
    onSend();
    void actions.send(draft, when);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    send('next-turn');
  }

  return (
    <div className="composer">
      <textarea
        id="message"
        aria-label="Message"
        rows={1}
        placeholder={isBusy ? 'Queue or steer…' : 'Message Claude…'}
        value={draft.text}
        onChange={({ target }) => onType(target.value)}
        onKeyDown={onKeyDown}
      />
      <div>
        {isBusy && (
          <button className="stop" onClick={() => actions.stop(queued)}>
            Stop
          </button>
        )}
        {isBusy && !isBlank && (
          <button title="Claude reads it before its next step" onClick={() => send('next-step')}>
            Steer
          </button>
        )}
        <button className="primary" disabled={isBlank} onClick={() => send('next-turn')}>
          {isBusy ? 'Queue' : 'Send'}
        </button>
      </div>
    </div>
  );
}
