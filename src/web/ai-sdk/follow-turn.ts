import { endWith, scan, takeWhile, type Observable } from 'rxjs';
import { MessageList, splitConversation } from '../../internal-browser.js';
import type { Conversation } from '../../operators/index.js';
import { endingOf, type Ending, type Progress } from '../follow-run.js';

const CLOSED: Ending = { error: { code: 'suspended', message: 'The session was closed in the middle of the turn.' } };

const isAtRest = ({ status }: Conversation) => ['idle', 'interrupted', 'failed'].includes(status);

const turnEnding = ({ status, error }: Conversation['turns'][number]): Ending => ({
  isInterrupted: status === 'interrupted',
  error,
});

/** The prompt that began the latest turn. */
const latestPromptId = ({ messages }: Conversation): string | undefined =>
  messages.findLast(({ role, joined }) => role === 'user' && !joined)?.id;

/** Whether the latest prompt's turn has yet to end. A command that it left in the background does not count. */
export function isInTurn(state: Conversation): boolean {
  const promptId = latestPromptId(state);
  if (state.status === 'background') return !state.turns.some((turn) => turn.promptId === promptId);
  return !isAtRest(state);
}

/** The index after a prompt's message, looked for only among the messages that are new. */
function startOf(promptId: string | undefined, state: Conversation, before: Conversation | undefined): number {
  if (promptId === undefined) return 0;
  const { list } = splitConversation(state);
  const shared = list.sharedLength(before ? splitConversation(before).list : new MessageList());
  const index = list.from(shared).findIndex(({ id }) => id === promptId);
  return index < 0 ? Infinity : shared + index + 1;
}

/** A prompt that was submitted, and the conversation as it was just before. */
export interface Submitted {
  readonly id: string;
  readonly before: Conversation;
}

/** A prompt can be in neither the queue nor the messages for a moment, so only a stop or an error shows that it is lost. */
function endingBeforeStart(state: Conversation, before: Conversation, promptId: string): Ending | undefined {
  const hasNews = state.turns !== before.turns || state.error !== before.error;
  const isLost =
    hasNews && state.status !== 'idle' && isAtRest(state) && !state.queued.some(({ id }) => id === promptId);
  return isLost ? endingOf(state) : undefined;
}

function advance(last: Progress, state: Conversation, submitted: Submitted | undefined): Progress {
  const promptId = last.state ? last.promptId : (submitted?.id ?? latestPromptId(state));
  const hadStarted = last.start !== Infinity;
  const start = hadStarted ? last.start : startOf(promptId, state, last.state);
  if (submitted && start === Infinity) {
    return { state, promptId, start, ending: endingBeforeStart(state, last.state ?? submitted.before, submitted.id) };
  }
  // A prompt that joined a running turn ends with that turn, which has another prompt's id.
  const turn = hadStarted
    ? state.turns[last.state!.turns.length]
    : state.turns.findLast((ended) => promptId !== undefined && ended.promptId === promptId);
  if (turn) return { state, promptId, start, ending: turnEnding(turn) };
  return { state, promptId, start, ending: isAtRest(state) || state.error ? endingOf(state) : undefined };
}

/** One turn of a session, from its start: that of a prompt which was submitted, or else the latest. */
export const followTurn = (state$: Observable<Conversation>, submitted?: Submitted): Observable<Progress> =>
  state$.pipe(
    endWith(undefined),
    scan((last: Progress, state) => (state ? advance(last, state, submitted) : { ...last, ending: CLOSED }), {
      state: undefined,
      start: Infinity,
    }),
    takeWhile(({ ending }) => !ending, true),
  );
