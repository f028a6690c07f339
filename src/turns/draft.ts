import { roundUsd } from '../budget/usd.js';
import { bookedAfter } from '../connection/cost-meter.js';
import { ClaudeError, type ErrorCode, type ErrorDetails } from '../errors/claude-error.js';
import type { ClaudeEvent, CostEvent } from '../events/claude-event.js';
import type { Output } from './messages.js';
import { turnOf, type ErrorData, type Process, type State, type Task, type Turn } from './state.js';

/**
 * The next state while `step` works it out: a shallow copy whose fields are replaced, and never changed within.
 * It does not leave `step`, which is therefore pure.
 */
export type Draft = { -readonly [Key in keyof State]: State[Key] } & {
  readonly outputs: Output[];
  readonly at: number;
  readonly chance: number;
};

export const errorData = (code: ErrorCode, message: string, details?: ErrorDetails): ErrorData =>
  new ClaudeError(code, message, details).toJSON();

export const dataOf = (error: ClaudeError): ErrorData => ({ ...error.toJSON(), cause: error.cause });

export const INTERRUPTED: ErrorData = { code: 'aborted', message: 'The turn was interrupted.', retryable: false };

export function changeTurn(draft: Draft, change: (turn: Turn) => Partial<Turn>): void {
  const turn = turnOf(draft);
  if (turn && draft.phase.name !== 'idle') draft.phase = { ...draft.phase, turn: { ...turn, ...change(turn) } };
}

export function changeProcess(draft: Draft, change: (process: Process) => Partial<Process>): void {
  if (draft.process) draft.process = { ...draft.process, ...change(draft.process) };
}

/** A list with the items that match changed. */
export const changed = <Item>(
  items: readonly Item[],
  matches: (item: Item) => boolean,
  change: Partial<Item>,
): Item[] => items.map((item) => (matches(item) ? { ...item, ...change } : item));

/** The prompt whose turn the CLI's frames are about. Until the CLI has started it, they are about an earlier one. */
export function promptIdOf(state: State): string | undefined {
  const turn = turnOf(state);
  const isAhead = (state.phase.name === 'starting' || state.phase.name === 'sent') && !turn?.isSubmitted;
  return isAhead ? undefined : turn?.prompt?.id;
}

/** A run that is being stopped says nothing more, but for its last cost and the end of its approvals. */
export const isSilent = ({ closing, rules }: State): boolean => closing !== undefined && rules.kind !== 'session';

export function emit(draft: Draft, event: ClaudeEvent, promptId = promptIdOf(draft)): void {
  if (isSilent(draft) && event.type !== 'cost' && !event.type.endsWith('_settled')) return;
  draft.outputs.push({ type: 'event', event, promptId });
}

/** Counts a cost toward the conversation and its turn, and emits it. */
export function book(draft: Draft, cost: CostEvent): void {
  draft.costUsd = roundUsd(draft.costUsd + cost.deltaUsd);
  const { booked } = draft.resume;
  if (booked) draft.resume = { ...draft.resume, booked: bookedAfter(booked, cost) };
  changeTurn(draft, (turn) => ({ costUsd: roundUsd(turn.costUsd + cost.deltaUsd) }));
  // What an earlier host left unbooked comes before any frame that names the session.
  emit(draft, { ...cost, sessionId: cost.sessionId || (draft.resume.sessionId ?? '') }, turnOf(draft)?.prompt?.id);
}

/** Books the cost of a result that turned out not to be the turn's last word. */
export function bookHeldCost(draft: Draft): void {
  const cost = turnOf(draft)?.lastCost;
  if (!cost) return;
  changeTurn(draft, () => ({ lastCost: undefined }));
  if (cost.deltaUsd > 0) book(draft, cost);
}

/** Whether a turn waits for this task. In a session, a command that the model chose to leave running is the session's. */
export const isAwaited = ({ rules }: State, task: Task): boolean =>
  task.isBackground && !(rules.kind === 'session' && task.isCommand && task.isByChoice);

export const awaitedTasks = (state: State): Task[] =>
  state.process?.tasks.filter((task) => isAwaited(state, task)) ?? [];
