import { AsyncSubject, type Observable } from 'rxjs';
import { PendingPermission } from '../../events/pending-permission.js';
import type { PermissionDecision, PermissionRequest, PermissionSettledEvent } from '../../events/permissions.js';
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

/** The CLI asks about the call that `toolUse` builds from the same name and input. */
export const permissionRequest = (
  toolName: string,
  input: Record<string, unknown> = {},
  fields: Partial<PermissionRequest> = {},
): PermissionRequest => ({
  type: 'permission_request',
  id: idOf('request', toolName, input, fields.toolUseId),
  toolName,
  input,
  toolUseId: idOf('toolu', toolName, input),
  ...fields,
});

/** A request, or the request with this id, is no longer pending. */
export const permissionSettled = (
  request: PermissionRequest | string,
  outcome: PermissionSettledEvent['outcome'] = 'allowed',
): PermissionSettledEvent => ({
  type: 'permission_settled',
  id: typeof request === 'string' ? request : request.id,
  outcome,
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
  const pending = new PendingPermission(permissionRequest(toolName, input, fields), (decision) => {
    if (decision) decision$.next(decision);
    decision$.complete();
  });
  return { request: pending.request, decision$: decision$.asObservable(), withdraw: () => void pending.settle() };
}
