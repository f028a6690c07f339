import { endWith, scan, takeWhile, type Observable } from 'rxjs';
import { splitConversation, MessageList } from '../../conversation/message-list.js';
import type { Conversation } from '../../operators/index.js';
import { endingOf, type Ending, type Progress } from '../follow-run.js';

const CLOSED: Ending = { error: { code: 'suspended', message: 'The session was closed in the middle of the turn.' } };

const isAtRest = ({ status, queued }: Conversation) =>
  ['idle', 'interrupted', 'failed'].includes(status) && queued.length === 0;

const turnEnding = ({ status, error }: Conversation['turns'][number]): Ending => ({
  isInterrupted: status === 'interrupted',
  error,
});

export const latestPromptId = ({ messages }: Conversation): string | undefined =>
  messages.findLast(({ role }) => role === 'user')?.id;

/** Whether the latest prompt's turn has yet to end. A command that it left in the background does not count. */
export function isInTurn(state: Conversation): boolean {
  const promptId = latestPromptId(state);
  if (state.status === 'background') return !state.turns.some((turn) => turn.promptId === promptId);
  return !['idle', 'interrupted', 'failed'].includes(state.status);
}

/** The index after a prompt's message, looked for only among the messages that are new. */
function startOf(promptId: string | undefined, state: Conversation, before: Conversation | undefined): number {
  if (promptId === undefined) return 0;
  const { list } = splitConversation(state);
  const shared = list.sharedLength(before ? splitConversation(before).list : new MessageList());
  const index = list.from(shared).findIndex(({ id }) => id === promptId);
  return index < 0 ? Infinity : shared + index + 1;
}

function advance(before: Progress, state: Conversation): Progress {
  const promptId = before.promptId ?? (before.state ? undefined : latestPromptId(state));
  const hadStarted = before.start !== Infinity;
  const start = hadStarted ? before.start : startOf(promptId, state, before.state);
  // A prompt that joined a running turn ends with that turn, which has another prompt's id.
  const turn = hadStarted
    ? state.turns[before.state!.turns.length]
    : state.turns.findLast((ended) => start !== Infinity && ended.promptId === promptId);
  return { state, promptId, start, ending: turn ? turnEnding(turn) : isAtRest(state) ? endingOf(state) : undefined };
}

/** One turn of a session, from its start: that of a prompt which was submitted, or else the latest. */
export const followTurn = (state$: Observable<Conversation>, promptId?: string): Observable<Progress> =>
  state$.pipe(
    endWith(undefined),
    scan((before: Progress, state) => (state ? advance(before, state) : { ...before, ending: CLOSED }), {
      state: undefined,
      promptId,
      start: Infinity,
    }),
    takeWhile(({ ending }) => !ending, true),
  );
