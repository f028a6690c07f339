// What must be going on in each state: timers, requests and waits. The machine starts and ends them by their keys.
import {
  catchError,
  concat,
  defer,
  distinctUntilKeyChanged,
  EMPTY,
  last,
  map,
  merge,
  mergeMap,
  of,
  onErrorResumeNext,
  reduce,
  repeat,
  switchMap,
  timer,
  type Observable,
} from 'rxjs';
import type { Connection } from '../connection/connection.js';
import { after$, deadline$ } from '../connection/timers.js';
import { ClaudeError, toClaudeError } from '../errors/claude-error.js';
import { definedOnly } from '../events/defined-only.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import type { RunTrace } from '../options/tracer.js';
import { DRAINED, isOutOfPrompts, needsHold } from './advance.js';
import { changedInput } from './approvals.js';
import { awaitedTasks } from './draft.js';
import { isRefused } from './gates.js';
import type { Message } from './messages.js';
import type { Persistence } from './persistence.js';
import { isQuiet, isResting, onlyAwaitsPerson } from './process.js';
import type { Questions } from './questions.js';
import { commandsHolding, commandsWaitedFor } from './tasks.js';
import { turnOf, type Gate, type Process, type State, type Task, type Turn } from './state.js';

const DEFAULT_IDLE_MS = 300_000;
const DEFAULT_TASK_WAIT_MS = 600_000;
/** How long the CLI has to obey an interrupt. It gets no go-ahead meanwhile. */
const INTERRUPT_MS = 5000;
/** How long the CLI has to start a prompt, or to take one into its queue. */
const START_MS = 120_000;
/** How long the CLI has to say that it is idle, after its last result. A task may yet make it begin a turn. */
const IDLE_WAIT_MS = 2000;
const IDLE_WAIT_AFTER_TASKS_MS = 10_000;
/** A policy that answers by itself does so within this time, and is spared the request that a resume costs. */
const LEAST_WAIT_FOR_PERSON_MS = 500;
/** A drain's grace is for work in flight. After it, what has to be stored still waits this long for its lock. */
const LAST_HOLD_MS = 2000;
const TASK_OUTPUT_MS = 1000;

/** What work is done with. */
export interface Means {
  readonly options: Options;
  readonly connection: Connection | undefined;
  readonly persistence: Persistence;
  readonly questions: Questions;
  /** Gets a process, and emits what it does. */
  readonly process$: Observable<Message>;
  /** Offers the process's slot to runs that wait for one, and emits when one takes it. */
  readonly slotNeeded$: Observable<unknown>;
  readonly trace: RunTrace;
  readonly newId: () => string;
}

export type Work = Map<string, () => Observable<Message>>;

const then = (work$: Observable<unknown>, message: Message): Observable<Message> =>
  work$.pipe(
    last(undefined, null),
    map(() => message),
  );

const orFault = catchError<Message, Observable<Message>>((error: unknown) =>
  of({ type: 'fault', error: toClaudeError(error) }),
);

export const timedOut = (timeoutMs: number): ClaudeError =>
  new ClaudeError('timeout', `Stopped after ${timeoutMs} ms. Raise timeoutMs, or resume the session to go on.`);

export function workOf(state: State, means: Means): Work {
  const { persistence, questions, connection } = means;
  const { process, resume, rules } = state;
  const { timeoutMs } = means.options;
  const work: Work = new Map();
  if (needsHold(state)) work.set(`hold ${state.holdCount}`, () => persistence.hold$());
  if (needsHold(state) && !state.isHeld && state.drain === 'overdue')
    work.set(`last hold ${state.holdCount}`, () =>
      then(deadline$(LAST_HOLD_MS), { type: 'holdFailed', error: DRAINED }),
    );
  if (needsHold(state) && !state.isHeld && rules.kind === 'session' && timeoutMs !== undefined)
    work.set(`hold timeout ${state.holdCount}`, () =>
      then(after$(timeoutMs), { type: 'holdFailed', error: timedOut(timeoutMs).toJSON() }),
    );
  if (resume.idIs === 'unusable') work.set('free the id', () => then(persistence.setAside$(), { type: 'idFreed' }));
  if (process) work.set(`process ${process.number}`, () => means.process$);
  for (const { request, answer, askedAt } of state.approvals) {
    // An answer that waits for the hold may be turned away, and the request is then put again.
    const isAnswered = answer ?? state.deferred.some((each) => each.type === 'answer' && each.id === request.id);
    if (!isAnswered) work.set(`ask ${request.id}`, () => questions.permission$(request, askedAt));
  }
  for (const { request } of state.elicitations) work.set(`ask ${request.id}`, () => questions.elicitation$(request));
  addPhaseWork(work, state, means);
  if (process && connection) addProcessWork(work, state, process, { ...means, connection });
  return work;
}

function addPhaseWork(work: Work, state: State, { options, persistence, connection, trace, newId }: Means): void {
  const { phase, process, rules } = state;
  const turn = turnOf(state);
  const { timeoutMs = Infinity, taskWaitMs = DEFAULT_TASK_WAIT_MS } = options;
  if (isOutOfPrompts(state)) work.set('idle', () => then(after$(IDLE_WAIT_MS), { type: 'idleOverdue' }));
  else if (!turn && process?.stage === 'ready' && process.isBusy && !process.isInTurn && !process.tasks[0])
    work.set(`idle ${state.turnCount}`, idleOverdue$);
  if (!turn || phase.name === 'suspended') return;
  const key = `${phase.name} ${turn.number} ${turn.retries}`;
  if (rules.kind === 'session' && timeoutMs !== Infinity) {
    work.set(`timeout ${turn.number}`, () =>
      then(after$(timeoutMs), { type: 'timedOut', error: timedOut(timeoutMs).toJSON() }),
    );
  }

  if (turn.hasHadTasks && commandsWaitedFor(state).length > 0)
    work.set(`${key} commands`, () => then(after$(taskWaitMs), { type: 'taskWaitOver' }));

  if (phase.name === 'starting' && process?.stage === 'ready' && !process.isRetired) {
    const traced$ = defer(() => connection?.setTraceparent$(trace.traceparent()) ?? EMPTY);
    // Only a task could make the CLI wait at a hook now.
    const mayRenew = connection && process.hasIdled && !process.tasks[0] && !(process.isBusy && process.hasHadTasks);
    const renewed$ = mayRenew ? defer(() => connection.renewHooks$()) : EMPTY;
    const admitted = (): Message => ({
      type: 'admitted',
      uuid: newId(),
      refusal: turn.prompt && connection?.refusalOf(turn.prompt.message)?.toJSON(),
    });
    work.set(`${key} ${process.number} ${turn.isSubmitted}`, () =>
      concat(renewed$, traced$, persistence.saved$, of(undefined)).pipe(map(admitted), orFault),
    );
  } else if (phase.name === 'sent' && !process?.isInTurn) {
    work.set(`${key} ${phase.uuid}`, notStarted$);
  } else if (phase.name === 'background') {
    if (awaitedTasks(state).every(({ isStopping }) => isStopping)) work.set(`${key} idle`, idleOverdue$);
  } else if (phase.name === 'checking') {
    work.set(key, () => concat(persistence.saved$, check$(turn, phase.result, connection)).pipe(orFault));
  } else if (phase.name === 'recovering') {
    work.set(`${key} ${phase.next}`, () =>
      persistence.inspect$(turn).pipe(
        map((found): Message => ({ type: 'inspected', found })),
        orFault,
      ),
    );
  } else if (phase.name === 'backingOff') {
    work.set(key, () => then(timer(phase.delayMs), { type: 'backoffOver' }));
  }
}

/** The commands that change an option, which the conversation's next process must be started with. */
const OPTION_COMMANDS = ['model', 'effort'] as const;

function check$(
  { prompt, joined }: Turn,
  result: ResultEvent,
  connection: Connection | undefined,
): Observable<Message> {
  const checked = (result: ResultEvent): Message => ({ type: 'checked', result });
  // In a turn that the CLI began by itself, nobody has asked for an output.
  const isUnasked = !prompt && joined.length === 0 && result.structured_output === undefined;
  if (!connection || isUnasked) return of(checked(result));
  const option = OPTION_COMMANDS.find((name) => name === result.local_command);
  const change$ = option
    ? connection.request('get_settings').pipe(
        map(({ applied }): Message => ({
          type: 'change',
          changes: definedOnly({ [option]: applied?.[option] ?? undefined }),
        })),
      )
    : EMPTY;
  return concat(change$, connection.checkOutput$(result).pipe(map(checked)));
}

const idleOverdue$ = (): Observable<Message> => then(deadline$(IDLE_WAIT_AFTER_TASKS_MS), { type: 'idleOverdue' });

const notStarted$ = (): Observable<Message> =>
  then(deadline$(START_MS), {
    type: 'breach',
    error: new ClaudeError('protocol', `Claude Code did not take up a prompt in ${START_MS / 1000} s.`),
  });

function addProcessWork(work: Work, state: State, process: Process, means: Means & { connection: Connection }): void {
  const { connection, persistence, options } = means;
  const { rules, phase, resume } = state;
  for (const gate of process.gates) {
    if (gate.cleared || isRefused(state, gate)) continue;
    const key = `${process.number} ${gate.requestId}`;
    if (commandsHolding(state, gate).length > 0)
      work.set(`held ${key}`, () => connection.settleAgent$(gate.hook).pipe(orFault));
    else work.set(`gate ${key}`, () => clearGate$(gate, means));
  }
  for (const approval of state.approvals) {
    const { request, live, answer } = approval;
    if (!live || !answer) continue;
    const input = changedInput(approval);
    const refusal$ = input
      ? defer(() => connection.refusalOfChange$({ toolName: request.toolName, toolUseId: live.toolUseId, input }))
      : of(undefined);
    const cleared = (refusal: string | undefined): Message => ({ type: 'answerCleared', id: request.id, refusal });
    work.set(`answer ${live.requestId}`, () => concat(persistence.saved$, refusal$).pipe(map(cleared), orFault));
  }
  if (state.queue[0]?.delivery === 'written') work.set(`written ${state.queue[0].uuid}`, notStarted$);

  if (process.stage === 'interrupting' || process.stage === 'settling') {
    const key = `${process.number} ${process.interrupts}`;
    const orFailed = catchError<Message, Observable<Message>>(() => of({ type: 'interruptFailed' }));
    work.set(`interrupt ${key}`, () =>
      merge(
        then(connection.interrupt$(process.stops !== 'none'), { type: 'interruptTaken' }).pipe(orFailed),
        then(deadline$(INTERRUPT_MS), { type: 'interruptFailed' }),
      ),
    );
    if (process.stage === 'settling' && isQuiet(process)) {
      work.set(`settle ${key}`, () => then(connection.settle$(), { type: 'interruptDone' }).pipe(orFailed));
    }
  }

  const { idleMs = DEFAULT_IDLE_MS } = options;
  if (onlyAwaitsPerson(state)) {
    const needed$ = after$(LEAST_WAIT_FOR_PERSON_MS).pipe(switchMap(() => means.slotNeeded$));
    const rested$ = after$(Math.max(idleMs, LEAST_WAIT_FOR_PERSON_MS));
    work.set(`person ${state.approvals.at(-1)?.request.id} ${process.number}`, () =>
      merge(needed$, rested$).pipe(map(letGo)),
    );
  } else if (isResting(state) && process.tasks.length === 0) {
    const key = `${process.number} ${state.turnCount} ${phase.name}`;
    // Without a transcript, the process holds the only copy of the conversation.
    const isOnlyCopy = !rules.hasTranscript && (resume.hasHistory || phase.name !== 'idle');
    if (!isOnlyCopy) work.set(`offer ${key}`, () => means.slotNeeded$.pipe(map(letGo)));
    else if (rules.kind === 'duplex' && phase.name === 'idle')
      work.set(`offer ${key}`, () =>
        after$(idleMs).pipe(
          switchMap(() => means.slotNeeded$),
          map(letGo),
        ),
      );
    if (rules.kind === 'session' && phase.name !== 'backingOff')
      work.set(`rest ${key}`, () => after$(idleMs).pipe(map(letGo)));
  }

  for (const task of rules.kind === 'session' && process.stage === 'ready' ? process.tasks : []) {
    if (task.isCommand && task.toolUseId) work.set(`output ${task.id}`, () => taskOutput$(connection, task));
  }
}

type TaskOutput = Extract<Message, { type: 'taskOutput' }>;

const letGo = (): Message => ({ type: 'letGo' });

function clearGate$(
  { requestId, hook }: Gate,
  { connection, persistence }: Means & { connection: Connection },
): Observable<Message> {
  const stored$ = hook.hook_event_name === 'PostToolBatch' ? persistence.stepSaved$(hook) : EMPTY;
  const cleared = (output: HookOutput): Message => ({ type: 'gateCleared', requestId, output });
  return concat(stored$, connection.conditions$(hook), persistence.saved$).pipe(
    reduce((_, output) => cleared(output), cleared({})),
    orFault,
  );
}

/** What a command has written so far, if the CLI can say. */
export function outputOf$(connection: Connection, { id: taskId, toolUseId = '' }: Task): Observable<TaskOutput> {
  return onErrorResumeNext(connection.request('get_task_output', { task_id: taskId })).pipe(
    mergeMap(({ output }) =>
      typeof output === 'string' ? of({ type: 'taskOutput', taskId, toolUseId, output } as const) : EMPTY,
    ),
  );
}

const taskOutput$ = (connection: Connection, task: Task): Observable<Message> =>
  after$(TASK_OUTPUT_MS).pipe(
    switchMap(() => outputOf$(connection, task)),
    repeat(),
    distinctUntilKeyChanged('output'),
  );
