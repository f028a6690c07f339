import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { App } from './app.js';

/** A button acts on the first click. The second of a double click could land on whatever has taken its place. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail < 2 || !(event.target as Element).closest('main button')) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener('click', ignoreSecondClick, { capture: true });

const onUncaughtError = (error: unknown) => document.body.replaceChildren(String(error));

createRoot(document.getElementById('root')!, { onUncaughtError }).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
