import { useState, type KeyboardEvent } from 'react';

interface Props {
  isBusy: boolean;
  onSend(prompt: string): Promise<boolean>;
  onStop(): void;
}

export function Composer({ isBusy, onSend, onStop }: Props) {
  const [draft, setDraft] = useState('');

  async function send() {
    if (!draft.trim()) return;
    setDraft('');
    // A prompt that did not arrive goes back into the box.
    if (!(await onSend(draft))) setDraft((typedSince) => draft + typedSince);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    void send();
  }

  return (
    <footer>
      <textarea
        aria-label="Message"
        autoFocus
        rows={1}
        placeholder={isBusy ? 'Queue another message…' : 'Message Claude…'}
        value={draft}
        onChange={(event) => setDraft(event.target.value)}
        onKeyDown={onKeyDown}
      />
      {isBusy && (
        <button className="stop" onClick={onStop}>
          Stop
        </button>
      )}
      <button className="primary" disabled={!draft.trim()} onClick={send}>
        Send
      </button>
    </footer>
  );
}
