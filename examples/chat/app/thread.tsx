import { Fragment } from 'react';
import type { Conversation, Message } from 'rxclaude/operators';
import { useActions } from './actions.js';
import { Approval } from './approval.js';
import { Elicitation } from './elicitation.js';
import { MessageView } from './message.js';
import { Prompt, textIn } from './prompt.js';
import { Failure, TurnEnd } from './turn-end.js';

const SUGGESTIONS = ['Fix the failing test', 'Get it ready to ship', 'Add discounts', 'Explain this project'];

function Welcome() {
  const { ask } = useActions();
  return (
    <section className="welcome">
      <h2>What shall we work on?</h2>
      <p>Claude can read this project. It asks before it changes anything.</p>
      {SUGGESTIONS.map((prompt) => (
        <button key={prompt} onClick={() => ask(prompt)}>
          {prompt}
        </button>
      ))}
    </section>
  );
}

export function Thread({ conversation, isBusy }: { conversation: Conversation; isBusy: boolean }) {
  const { messages, turns, status, error, pendingPermissions, pendingElicitations } = conversation;
  const { replace, resume } = useActions();
  const turnOf = new Map(turns.map((turn) => [turn.promptId, turn]));
  // One question at a time, so that none slides under a pointer that was aimed at another.
  const [request] = pendingPermissions;
  const elicitation = request ? undefined : pendingElicitations[0];
  let prompt: Message | undefined;

  const rows = messages.map((message, index) => {
    if (message.role === 'user') prompt = message;
    const isTurnEnd = (messages[index + 1]?.role ?? 'user') === 'user';
    return (
      <Fragment key={`${message.role} ${message.id}`}>
        {message === prompt ? <Prompt message={message} canEdit={!isBusy} /> : <MessageView message={message} />}
        {isTurnEnd && prompt && <TurnEnd turn={turnOf.get(prompt.id)} prompt={textIn(prompt)} />}
      </Fragment>
    );
  });
  const lastPrompt = prompt;

  return (
    <>
      {messages.length === 0 && !isBusy && <Welcome />}
      {rows}
      {error && !turnOf.get(lastPrompt?.id)?.error && <Failure error={error} />}
      {request && <Approval key={request.id} request={request} />}
      {elicitation && <Elicitation key={elicitation.id} request={elicitation} />}
      {status === 'running' && <div className="working" aria-hidden />}
      {status === 'suspended' && !request && (
        <p className="notice">
          This turn was paused when the server stopped. <button onClick={() => resume()}>Resume</button>
        </p>
      )}
      {lastPrompt && !isBusy && !error && (
        <button className="quiet" onClick={() => replace(lastPrompt.id, textIn(lastPrompt), false)}>
          Regenerate
        </button>
      )}
    </>
  );
}
