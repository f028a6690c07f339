import { catchError, map, Observable, of, Subscription, take, throwIfEmpty, type Subscriber } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { deny } from './decisions.js';
import type { PermissionDecision, PermissionRequest } from './permissions.js';

// Registered, so that two copies of the package in one program understand each other.
const RESPONDER = Symbol.for('rxclaude.responder');

interface Offer {
  readonly decision$: Observable<PermissionDecision>;
  readonly subscriber: Subscriber<never>;
  readonly deciding: Subscription;
}

/** The responder that rides on a live request. A copy or a recording of one has none. */
export const responderOf = (request: PermissionRequest): PendingPermission | undefined =>
  (request as { [RESPONDER]?: PendingPermission })[RESPONDER];

/** Code without types can return anything, and only a clear yes may count as one. */
function checked(decision: PermissionDecision | undefined): PermissionDecision {
  if (decision?.behavior === 'allow' || decision?.behavior === 'deny') return decision;
  throw new Error('it must give allow() or deny()');
}

/** A permission request that settles exactly once, by an answer or by being withdrawn. */
export class PendingPermission {
  #state: 'pending' | 'settled' | 'missed' = 'pending';
  #needsClaim = false;
  readonly #offers: Offer[] = [];

  /** `onSettled` gets no decision when the request is withdrawn. */
  constructor(
    readonly request: PermissionRequest,
    private readonly onSettled: (decision: PermissionDecision | undefined) => void,
  ) {
    Object.defineProperty(request, RESPONDER, { value: this });
  }

  /**
   * Offers to decide. Only the first offer is asked; the next takes over if that one is unsubscribed.
   * Completes when the request settles, and errors when it was already denied for want of an offer.
   */
  offer(decision$: Observable<PermissionDecision>): Observable<never> {
    return new Observable<never>((subscriber) => {
      if (this.#state === 'missed') return subscriber.error(tooLate(this.request));
      if (this.#state === 'settled') return subscriber.complete();
      const offer = { decision$, subscriber, deciding: new Subscription() };
      subscriber.add(() => this.#retract(offer));
      if (this.#offers.push(offer) === 1) this.#ask(offer);
    });
  }

  /** Denies the request as soon as no offer stands, so that a forgotten handler cannot hang a run. */
  denyUnlessClaimed(): void {
    this.#needsClaim = true;
    if (this.#offers.length > 0) return;
    if (this.settle(deny('This tool call needs approval, and nobody is there to give it.'))) this.#state = 'missed';
  }

  /** Answers the request, or with no decision withdraws it. False when it is no longer pending. */
  settle(decision?: PermissionDecision): boolean {
    if (this.#state !== 'pending') return false;
    this.#state = 'settled';
    for (const { subscriber } of [...this.#offers]) subscriber.complete();
    this.onSettled(decision);
    return true;
  }

  #ask({ decision$, deciding }: Offer): void {
    const safe$ = decision$.pipe(
      take(1),
      throwIfEmpty(() => new Error('it gave no decision')),
      map(checked),
      catchError((error: unknown) => of(deny(`The permission policy failed: ${messageOf(error)}`))),
    );
    deciding.add(safe$.subscribe((decision) => deciding.closed || this.settle(decision)));
  }

  #retract(offer: Offer): void {
    offer.deciding.unsubscribe();
    const position = this.#offers.indexOf(offer);
    this.#offers.splice(position, 1);
    if (this.#state !== 'pending' || position !== 0) return;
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
