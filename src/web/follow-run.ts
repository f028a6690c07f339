import { catchError, defer, EMPTY, endWith, map, type Observable } from 'rxjs';
import { toConversation, type AnyEvent, type ClaudeErrorData, type Conversation } from '../operators/index.js';

/** How the work that a client follows has ended. */
export interface Ending {
  readonly isInterrupted?: boolean;
  readonly error?: ClaudeErrorData | undefined;
}

/** A state, of which the messages from `start` on are the work that a client follows. The last one has an `ending`. */
export interface Progress {
  readonly state: Conversation | undefined;
  /** Infinite while the prompt waits in the queue. */
  readonly start: number;
  readonly promptId?: string | undefined;
  readonly ending?: Ending | undefined;
}

export const endingOf = (state: Pick<Conversation, 'status' | 'error'> | undefined): Ending => ({
  isInterrupted: state?.status === 'interrupted',
  error: state?.error,
});

/** A run from start to end. It never errors: a failure is its ending. */
export const followRun = (events$: Observable<AnyEvent>): Observable<Progress> =>
  defer(() => {
    let latest: Conversation | undefined;
    return events$.pipe(
      toConversation(),
      // The last state holds the error.
      catchError(() => EMPTY),
      endWith(undefined),
      map((state) => {
        latest = state ?? latest;
        return { state: latest, start: 0, ending: state ? undefined : endingOf(latest) };
      }),
    );
  });
