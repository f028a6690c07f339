import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { connectSession } from 'rxclaude/web';
import { Chat } from './chat.js';

// The address names the chat, so a reload or a second tab finds the same one.
const named = new URLSearchParams(location.search).get('chat') ?? '';
const id = /^[\da-f-]{36}$/.test(named) ? named : crypto.randomUUID();
history.replaceState(null, '', `?chat=${id}`);

const onUncaughtError = (error: unknown) => document.body.replaceChildren(String(error));

createRoot(document.getElementById('root')!, { onUncaughtError }).render(
  <StrictMode>
    <Chat session={connectSession(`/api/sessions/${id}`)} />
  </StrictMode>,
);
