import type { ReactNode } from 'react';
import type { ClaudeErrorData, TurnSummary } from 'rxclaude/operators';
import { useActions } from './actions.js';

export const Failure = ({ error, children }: { error: ClaudeErrorData; children?: ReactNode }) => (
  <div className="failure" role="alert">
    <p>
      <b>Claude could not finish.</b> {error.message}
    </p>
    {children}
  </div>
);

/** Stays where a turn ended, if it did not end well. */
export function TurnEnd({ turn, prompt }: { turn: TurnSummary | undefined; prompt: string }) {
  const { ask } = useActions();
  if (turn?.status === 'interrupted') return <p className="notice">You stopped this turn.</p>;
  if (!turn?.error) return null;
  return (
    <Failure error={turn.error}>
      <button onClick={() => ask(prompt)}>Try again</button>
    </Failure>
  );
}
