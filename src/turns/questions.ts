import {
  asyncScheduler,
  catchError,
  defaultIfEmpty,
  first,
  map,
  NEVER,
  Observable,
  of,
  Subject,
  switchMap,
  timer,
  type BehaviorSubject,
} from 'rxjs';
import { runHostCode } from '../connection/host-code.js';
import { invalidOptions } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import { deny } from '../events/decisions.js';
import type { ElicitationAnswer, ElicitationRequest } from '../events/elicitation.js';
import { PendingPermission } from '../events/pending-permission.js';
import type { PermissionDecision, PermissionRequest } from '../events/permissions.js';
import { MAX_TIMER_MS } from '../errors/backoff.js';
import type { Options } from '../options/options.js';
import type { RunTrace } from '../options/tracer.js';
import { copyOf } from './approvals.js';
import type { Message } from './messages.js';
import type { State } from './state.js';

const DEFAULT_HOLD_MS = 600_000;
const CANCEL: ElicitationAnswer = { action: 'cancel' };

/** Puts the pending requests of one conversation to its subscribers, its policies and `respond`. */
export interface Questions {
  /** Emits the request's event, and then reports its answer. Unsubscribing withdraws it. */
  permission$(request: PermissionRequest, askedAt: number): Observable<Message>;
  elicitation$(request: ElicitationRequest): Observable<Message>;
  /** False when the request is no longer pending. */
  respond(id: string, answer: PermissionDecision | ElicitationAnswer): boolean;
}

const isElicitationAnswer = (answer: unknown): answer is ElicitationAnswer =>
  ['accept', 'decline', 'cancel'].includes((answer as Partial<ElicitationAnswer> | undefined)?.action ?? '');

export function checkAnswer(answer: PermissionDecision | ElicitationAnswer): void {
  if (isElicitationAnswer(answer) || answer?.behavior === 'allow' || answer?.behavior === 'deny') return;
  throw invalidOptions('A decision must come from allow(), deny() or answer(), or be the answer to an elicitation.');
}

/** It keeps Node alive, since a turn that waits for a person may have no process that would. */
const held$ = (holdMs: number): Observable<unknown> => timer(Math.max(Math.min(holdMs, MAX_TIMER_MS), 0));

export function createQuestions(
  runId: string,
  options: () => Options,
  state$: BehaviorSubject<State>,
  emit: (event: ClaudeEvent) => void,
  trace: RunTrace,
): Questions {
  const permissions = new Map<string, PendingPermission>();
  const elicitations = new Map<string, Subject<ElicitationAnswer>>();
  /** Opening a suspended conversation only shows its requests. Policies and timers wait until it is set going. */
  const going$ = state$.pipe(first(({ phase }) => phase.name !== 'suspended'));

  const permission$ = (asked: PermissionRequest, askedAt: number): Observable<Message> =>
    // A subscriber's policy runs while the request is emitted, and may start a run of its own.
    runHostCode(
      () =>
        new Observable<Message>((subscriber) => {
          const { onPermission = 'deny', holdMs = DEFAULT_HOLD_MS } = options();
          const request = { ...copyOf(asked), runId, ...(onPermission !== 'hold' && { automatic: true }) };
          const { id } = request;
          const pending = new PendingPermission(request, (decision, by = 'respond') => {
            if (decision) subscriber.next({ type: 'answer', id, decision, by });
          });
          permissions.set(id, pending);
          subscriber.add(() => permissions.delete(id) && pending.settle());
          if (typeof onPermission === 'function') {
            const decision$ = new Observable<PermissionDecision>((observer) =>
              trace.around(request.toolUseId, () => answerOf(() => onPermission(request)).subscribe(observer)),
            );
            subscriber.add(pending.offer(going$.pipe(switchMap(() => decision$))).subscribe());
          } else if (onPermission === 'hold' && holdMs !== Infinity) {
            const overdue$ = going$.pipe(switchMap(() => held$(askedAt + holdMs - asyncScheduler.now())));
            const late = deny('Nobody answered the request for approval in time.');
            subscriber.add(overdue$.subscribe(() => pending.settle(late, 'timeout')));
          }
          emit(request);
          if (onPermission === 'deny') pending.denyUnlessClaimed();
        }),
      // Any other request can still be answered from elsewhere, or times out.
      typeof options().onPermission === 'function' ? state$.value.resume.sessionId : undefined,
    );

  function handled$(request: ElicitationRequest): Observable<ElicitationAnswer> {
    const { onElicitation, onPermission, holdMs = DEFAULT_HOLD_MS, id: sessionId } = options();
    if (onElicitation) {
      return runHostCode(
        (signal) => answerOf(() => onElicitation(request, { signal, requestId: request.id })),
        state$.value.resume.sessionId,
      ).pipe(
        map((answer) => (isElicitationAnswer(answer) ? answer : CANCEL)),
        catchError(() => of(CANCEL)),
        defaultIfEmpty(CANCEL),
      );
    }
    // Only a session has `respond`.
    if (sessionId === undefined || onPermission === 'deny') return of({ action: 'decline' });
    return (holdMs === Infinity ? NEVER : held$(holdMs)).pipe(map(() => CANCEL));
  }

  const elicitation$ = (request: ElicitationRequest): Observable<Message> =>
    new Observable((subscriber) => {
      const { id } = request;
      const response$ = new Subject<ElicitationAnswer>();
      const report = (answer: ElicitationAnswer): void => subscriber.next({ type: 'answerElicitation', id, answer });
      if (!options().onElicitation) elicitations.set(id, response$);
      subscriber.add(() => elicitations.delete(id));
      subscriber.add(response$.subscribe(report));
      emit({ ...request });
      return handled$(request).subscribe(report);
    });

  function respond(id: string, answer: PermissionDecision | ElicitationAnswer): boolean {
    if (isElicitationAnswer(answer)) {
      const response$ = elicitations.get(id);
      elicitations.delete(id);
      response$?.next(answer);
      return response$ !== undefined;
    }
    checkAnswer(answer);
    // A policy given as an option is final, so nothing else can answer for it.
    return typeof options().onPermission !== 'function' && (permissions.get(id)?.settle(answer, 'respond') ?? false);
  }

  return { permission$, elicitation$, respond };
}
