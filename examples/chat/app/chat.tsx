import { useState } from 'react';
import { useConversation } from 'rxclaude/react';
import type { ConnectedSession } from 'rxclaude/web';
import { Approval } from './approval.js';
import { Composer } from './composer.js';
import { Header } from './header.js';
import { MessageView } from './message.js';

const SUGGESTIONS = ['Fix the failing test', 'Add discounts', 'Explain this project'];

export function Chat({ session }: { session: ConnectedSession }) {
  const conversation = useConversation(session);
  const [problem, setProblem] = useState<string>();
  if (!conversation) return <p className="notice">Connecting…</p>;
  const { messages, pendingPermissions, queued, status, error } = conversation;
  const isBusy = !['idle', 'interrupted', 'failed'].includes(status);

  /** Shows why a command failed, and tells whether it went through. */
  const attempt = (command: Promise<unknown>): Promise<boolean> =>
    command.then(
      () => (setProblem(undefined), true),
      (failure: Error) => (setProblem(failure.message), false),
    );

  return (
    <>
      <Header session={session} conversation={conversation} />
      <main>
        <div className="thread">
          {messages.length === 0 && queued.length === 0 && (
            <section className="welcome">
              <h1>What shall we work on?</h1>
              <p>Claude can read this project. It asks before it changes anything.</p>
              {SUGGESTIONS.map((prompt) => (
                <button key={prompt} onClick={() => attempt(session.submit(prompt))}>
                  {prompt}
                </button>
              ))}
            </section>
          )}
          {messages.map((message) => (
            <MessageView key={message.id} message={message} />
          ))}
          {pendingPermissions.map((request) => (
            <Approval
              key={request.id}
              request={request}
              onDecide={(decision) => attempt(session.respond(request.id, decision))}
            />
          ))}
          {status === 'running' && <div className="working" aria-hidden />}
          {status === 'interrupted' && <p className="notice">You stopped this turn.</p>}
          {queued.map(({ id, content }) => (
            <p key={id} className="bubble queued" title="Waiting for its turn">
              {typeof content === 'string' ? content : 'A prompt with attachments'}
            </p>
          ))}
          {(problem ?? error) && <p role="alert">{problem ?? error?.message}</p>}
        </div>
      </main>
      <Composer
        isBusy={isBusy}
        onSend={(prompt) => attempt(session.submit(prompt))}
        onStop={() => attempt(session.interrupt())}
      />
    </>
  );
}
