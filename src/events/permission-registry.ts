import QuickLRU from 'quick-lru';
import type { Observable } from 'rxjs';
import type { PermissionDecision, PermissionRequest } from './permissions.js';

/** What takes the answer to a live permission request. */
interface Responder {
  readonly request: PermissionRequest;
  offer(decision$: Observable<PermissionDecision>): Observable<never>;
}

/** A request that can no longer be answered. It was `missed` if it was denied because nobody had offered to decide. */
type Closed = 'settled' | 'missed';

/** Finds the responder of a request by its id. It holds responders weakly, so it keeps no session alive. */
class PermissionRegistry {
  /** An id can be live twice in one program: in two replays of a recording, or in a fleet's worker and its caller. */
  readonly #byId = new Map<string, readonly WeakRef<Responder>[]>();
  /** Tells those apart for an event that was not copied, and keeps a live responder for as long as its event. */
  readonly #byEvent = new WeakMap<PermissionRequest, Responder | Closed>();
  readonly #missedIds = new QuickLRU<string, 'missed'>({ maxSize: 1000 });
  readonly #collected = new FinalizationRegistry<string>((id) => this.#prune(id));

  open(responder: Responder): void {
    const { request } = responder;
    this.#missedIds.delete(request.id);
    this.#byId.set(request.id, [...(this.#byId.get(request.id) ?? []), new WeakRef(responder)]);
    this.#byEvent.set(request, responder);
    this.#collected.register(responder, request.id);
  }

  close(request: PermissionRequest, how: Closed): void {
    this.#byEvent.set(request, how);
    if (how === 'missed') this.#missedIds.set(request.id, how);
    this.#prune(request.id, request);
  }

  find(event: PermissionRequest): Responder | Closed {
    const live = (this.#byId.get(event.id) ?? []).flatMap((ref) => ref.deref() ?? []);
    const isOfRun = ({ request: { runId } }: Responder) => !runId || !event.runId || runId === event.runId;
    return this.#byEvent.get(event) ?? live.findLast(isOfRun) ?? this.#missedIds.get(event.id) ?? 'settled';
  }

  #prune(id: string, closed?: PermissionRequest): void {
    const left = this.#byId.get(id)?.filter((ref) => ref.deref() && ref.deref()?.request !== closed);
    if (left?.length) this.#byId.set(id, left);
    else this.#byId.delete(id);
  }
}

// Registered, so that two copies of the package in one program share it. A change to its methods needs a new name.
const REGISTRY = Symbol.for('rxclaude.permissions.v1');

export const permissionRegistry = (): PermissionRegistry =>
  ((globalThis as { [REGISTRY]?: PermissionRegistry })[REGISTRY] ??= new PermissionRegistry());
