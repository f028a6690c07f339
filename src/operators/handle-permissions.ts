import { AsyncSubject, Observable, switchMap, takeWhile, type MonoTypeOperatorFunction } from 'rxjs';
import { answerOf } from '../events/awaitable.js';
import type { AnyEvent } from '../events/claude-event.js';
import { offerDecision } from '../events/pending-permission.js';
import type { PermissionPolicy, PermissionRequest } from '../events/permissions.js';

/**
 * Mirrors the source, and answers each `permission_request` with what `policy` gives. A policy that throws, or ends
 * with no decision, denies the call. One that is still deciding is unsubscribed when its request is withdrawn.
 * Of two in one pipe, the first decides. A request is answered by its `id`, so a copy of the event does as well.
 *
 * @example
 * events$.pipe(handlePermissions(({ toolName }) => (toolName === 'Edit' ? allow() : deny('Edits only.'))));
 */
export function handlePermissions<Event extends AnyEvent>(policy: PermissionPolicy): MonoTypeOperatorFunction<Event> {
  return (events$) =>
    new Observable((subscriber) => {
      const error = (cause: unknown) => subscriber.error(cause);

      // The claim comes before the request is passed on, and the policy after: whoever leaves on seeing it allows nothing.
      function handle(request: Event & PermissionRequest): void {
        const seen$ = new AsyncSubject<void>();
        const decision$ = seen$.pipe(switchMap(() => answerOf(() => policy(request))));
        subscriber.add(offerDecision(request, decision$).subscribe({ error }));
        subscriber.next(request);
        seen$.next();
        seen$.complete();
      }

      subscriber.add(
        // eslint-disable-next-line rxjs-x/no-ignored-takewhile-value -- This is what stops a synchronous source.
        events$.pipe(takeWhile(() => !subscriber.closed)).subscribe({
          next: (event) =>
            event.type === 'permission_request' ? handle(event as Event & PermissionRequest) : subscriber.next(event),
          error,
          complete: () => subscriber.complete(),
        }),
      );
    });
}
