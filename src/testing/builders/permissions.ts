import { AsyncSubject, type Observable } from 'rxjs';
import type { PermissionDecision, PermissionRequest, PermissionSettledEvent } from '../../index.js';
import { PendingPermission, permissionRegistry } from '../../internal.js';
import { idOf } from './ids.js';

/** A permission request that can be answered, once, and what became of it. */
export interface LivePermission {
  /** The event to emit. */
  readonly request: PermissionRequest;
  /** Emits the answer when it is given, and completes. It completes empty when the request is withdrawn. */
  readonly decision$: Observable<PermissionDecision>;
  /** Takes the request back, as the CLI does when its turn ends. */
  readonly withdraw: () => void;
}

/** The CLI asks about the call that `toolUse` builds from the same name and input. It cannot be answered. */
export function permissionRequest(
  toolName: string,
  input: Record<string, unknown> = {},
  fields: Partial<PermissionRequest> = {},
): PermissionRequest {
  const id = idOf('request', toolName, input, fields.toolUseId);
  const toolUseId = idOf('toolu', toolName, input);
  const request: PermissionRequest = { type: 'permission_request', id, toolName, input, toolUseId, ...fields };
  // It would else pass for a copy of a live request that an earlier test built alike and left open.
  permissionRegistry().close(request, 'settled');
  return request;
}

/** A request, or the request with this id, is no longer pending. */
export const permissionSettled = (
  request: PermissionRequest | string,
  outcome: PermissionSettledEvent['outcome'] = 'allowed',
  fields: Partial<PermissionSettledEvent> = {},
): PermissionSettledEvent => ({
  type: 'permission_settled',
  id: typeof request === 'string' ? request : request.id,
  outcome,
  ...fields,
});

/**
 * A {@link permissionRequest} that `handlePermissions` can answer.
 *
 * @example
 * const { request, decision$ } = build.livePermission('Bash', { command: 'rm -r src' });
 * cold('-r|', { r: request }).pipe(handlePermissions(policy)).subscribe();
 * expectObservable(decision$).toBe('-(d|)', { d: deny() });
 */
export function livePermission(
  toolName: string,
  input: Record<string, unknown> = {},
  fields: Partial<PermissionRequest> = {},
): LivePermission {
  const decision$ = new AsyncSubject<PermissionDecision>();
  const request = permissionRequest(toolName, input, fields);
  const pending = new PendingPermission(request, (decision) => {
    if (decision) decision$.next(decision);
    decision$.complete();
  });
  const withdraw = (): void => {
    pending.settle();
  };
  return { request, decision$: decision$.asObservable(), withdraw };
}
