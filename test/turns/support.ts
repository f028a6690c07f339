import { first, firstValueFrom, lastValueFrom } from 'rxjs';
import {
  createClaude,
  result,
  type Claude,
  type ClientOptions,
  type Conversation,
  type Prompt,
  type Session,
} from 'rxclaude';
import type { ModelRequest } from 'rxclaude/testing';
import { onTestFinished } from 'vitest';

export const answerTo = (session: Session, prompt: Prompt) => lastValueFrom(session.send(prompt).pipe(result()));

export const stateWhen = (session: Session, fits: (state: Conversation) => unknown = () => true) =>
  firstValueFrom(session.state$.pipe(first((state) => !!fits(state))));

export const pendingIn = async (session: Session) =>
  (await stateWhen(session, ({ pendingPermissions }) => pendingPermissions[0])).pendingPermissions[0]!;

export const turnsOver = (session: Session, count: number) =>
  stateWhen(session, ({ turns, status }) => turns.length >= count && status !== 'running');

/** A client like this one, as the next process of a service would make it. */
export function successorOf(claude: Claude, options?: ClientOptions) {
  const next = createClaude({ ...claude.defaults(), ...options });
  onTestFinished(() => next.close());
  return next;
}

/** All that a request shows the model. */
export const shownIn = (request: ModelRequest | undefined) => JSON.stringify(request?.body.messages);

/** A command that ends when the test creates a file. */
export const until = (file: string) => `until [ -f ${file} ]; do sleep 0.05; done`;

export const outline = ({ messages }: Conversation) =>
  messages.flatMap(({ parts }) =>
    parts.map((part) =>
      part.type === 'tool' ? `${part.name}: ${part.status}` : 'text' in part ? part.text : part.type,
    ),
  );
