import {
  catchError,
  EMPTY,
  map,
  Observable,
  of,
  Subscription,
  take,
  throwError,
  throwIfEmpty,
  type Subscriber,
} from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { deny } from './decisions.js';
import { permissionRegistry } from './permission-registry.js';
import type { DecidedBy, PermissionDecision, PermissionRequest } from './permissions.js';

interface Offer {
  readonly decision$: Observable<PermissionDecision>;
  readonly subscriber: Subscriber<never>;
  readonly deciding: Subscription;
}

/**
 * Offers to decide the live request with this event's id. It completes when that request settles, and at once if none
 * is live, as for a recording. It errors when the request was already denied for want of an offer.
 */
export function offerDecision(
  request: PermissionRequest,
  decision$: Observable<PermissionDecision>,
): Observable<never> {
  const found = permissionRegistry().find(request);
  if (found === 'missed') return throwError(() => tooLate(request));
  return found === 'settled' ? EMPTY : found.offer(decision$);
}

/** Code without types can return anything, and only a clear yes may count as one. */
function checked(decision: PermissionDecision | undefined): PermissionDecision {
  if (decision?.behavior === 'allow' || decision?.behavior === 'deny') return decision;
  throw new Error('it must give allow() or deny()');
}

/** A permission request that settles exactly once, by an answer or by being withdrawn. */
export class PendingPermission {
  #isSettled = false;
  #needsClaim = false;
  readonly #offers: Offer[] = [];

  /**
   * `onSettled` gets no decision when the request is withdrawn. Its `by` is `policy` for an offer's decision, `default`
   * for the denial of {@link denyUnlessClaimed}, and else whatever {@link settle} was given.
   */
  constructor(
    readonly request: PermissionRequest,
    private readonly onSettled: (decision: PermissionDecision | undefined, by: DecidedBy | undefined) => void,
  ) {
    permissionRegistry().open(this);
  }

  /**
   * Offers to decide. Only the first offer is asked; the next takes over if that one is unsubscribed.
   * Completes when the request settles.
   */
  offer(decision$: Observable<PermissionDecision>): Observable<never> {
    return new Observable<never>((subscriber) => {
      if (this.#isSettled) return subscriber.complete();
      const offer = { decision$, subscriber, deciding: new Subscription() };
      subscriber.add(() => this.#retract(offer));
      if (this.#offers.push(offer) === 1) this.#ask(offer);
    });
  }

  /** Denies the request as soon as no offer stands, so that a forgotten handler cannot hang a run. */
  denyUnlessClaimed(): void {
    this.#needsClaim = true;
    if (this.#offers.length > 0) return;
    this.settle(deny('This tool call needs approval, and nobody is there to give it.'), 'default');
  }

  /** Answers the request, or with no decision withdraws it. False when it is no longer pending. */
  settle(decision?: PermissionDecision, by?: DecidedBy): boolean {
    if (this.#isSettled) return false;
    this.#isSettled = true;
    permissionRegistry().close(this.request, by === 'default' ? 'missed' : 'settled');
    for (const { subscriber } of [...this.#offers]) subscriber.complete();
    this.onSettled(decision, by);
    return true;
  }

  #ask({ decision$, deciding }: Offer): void {
    const safe$ = decision$.pipe(
      take(1),
      throwIfEmpty(() => new Error('it gave no decision')),
      map(checked),
      catchError((error: unknown) => of(deny(`The permission policy failed: ${messageOf(error)}`))),
    );
    deciding.add(safe$.subscribe((decision) => deciding.closed || this.settle(decision, 'policy')));
  }

  #retract(offer: Offer): void {
    offer.deciding.unsubscribe();
    const position = this.#offers.indexOf(offer);
    this.#offers.splice(position, 1);
    if (this.#isSettled || position !== 0) return;
    if (this.#offers[0]) this.#ask(this.#offers[0]);
    else if (this.#needsClaim) this.denyUnlessClaimed();
  }
}

const tooLate = ({ toolName }: PermissionRequest): ClaudeError =>
  new ClaudeError(
    'invalid_options',
    `The request for ${toolName} was denied before handlePermissions saw it. Put handlePermissions ahead of ` +
      `any operator that delays events, or set onPermission: 'hold'.`,
  );
