import type { QueuedPrompt } from 'rxclaude/operators';
import { textOf, useActions } from './actions.js';

export function Queue({ queued }: { queued: readonly QueuedPrompt[] }) {
  const { takeBack } = useActions();
  if (queued.length === 0) return null;
  return (
    <section className="card rows" aria-label="Queue">
      {queued.map((prompt) => (
        <div key={prompt.id} className="row">
          <span className="status">{prompt.when === 'next-step' ? 'Next step' : 'Queued'}</span>
          <span className="subject">{textOf(prompt)}</span>
          <button onClick={() => takeBack(prompt)}>Take back</button>
        </div>
      ))}
    </section>
  );
}
