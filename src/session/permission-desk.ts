import { Observable } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import { deny } from '../events/decisions.js';
import { definedOnly } from '../events/defined-only.js';
import { PendingPermission } from '../events/pending-permission.js';
import type { PermissionDecision, PermissionRequest, PermissionSettledEvent } from '../events/permissions.js';
import type { CliRequest } from '../events/schemas/control.js';
import type { Options } from '../options/options.js';
import { runHostCode } from '../connection/host-code.js';
import { after, serially } from '../connection/scheduling.js';

const DEFAULT_HOLD_MS = 600_000;

export const toPermissionRequest = (id: string, request: CliRequest<'can_use_tool'>): PermissionRequest => ({
  type: 'permission_request',
  id,
  toolName: request.tool_name,
  input: request.input,
  toolUseId: request.tool_use_id,
  ...definedOnly({
    suggestions: request.permission_suggestions,
    blockedPath: request.blocked_path,
    reason: request.decision_reason,
    title: request.title,
    displayName: request.display_name,
    description: request.description,
    agentId: request.agent_id,
    suppressAlwaysAllowRule: request.suppress_always_allow_rule,
    requiresUserInteraction: request.requires_user_interaction,
  }),
});

/** The permission requests of one conversation, from being asked until they are answered or withdrawn. */
export class PermissionDesk {
  readonly #open = new Map<string, { pending: PendingPermission; decision?: PermissionDecision }>();

  constructor(
    private readonly options: Options,
    private readonly emit: (event: PermissionRequest | PermissionSettledEvent) => void,
  ) {}

  get pending(): PermissionRequest[] {
    return [...this.#open.values()].filter(({ decision }) => !decision).map(({ pending }) => pending.request);
  }

  /** Emits the decision. Unsubscribing withdraws the request. */
  ask$(id: string, asked: CliRequest<'can_use_tool'>): Observable<PermissionDecision> {
    const { onPermission = 'deny', holdMs = DEFAULT_HOLD_MS } = this.options;
    const request = toPermissionRequest(id, asked);
    // A subscriber's policy runs while the request is emitted, and may start a run of its own.
    return runHostCode(
      () =>
        new Observable<PermissionDecision>((subscriber) => {
          const pending = new PendingPermission(request, (decision) => {
            if (!decision) return;
            this.#open.set(id, { pending, decision });
            serially(() => this.#close(id) && subscriber.next(decision));
          });
          this.#open.set(id, { pending });
          subscriber.add(() => this.#close(id));
          if (typeof onPermission === 'function') pending.offer(answerOf(() => onPermission(request))).subscribe();
          if (onPermission === 'hold') {
            subscriber.add(
              after(holdMs, () => pending.settle(deny('Nobody answered the request for approval in time.'))),
            );
          }
          this.emit(request);
          if (onPermission === 'deny') pending.denyUnlessClaimed();
        }),
    );
  }

  /** A policy given as an option is final, so nothing else can answer for it. */
  respond(id: string, decision: PermissionDecision): boolean {
    if (decision?.behavior !== 'allow' && decision?.behavior !== 'deny') {
      throw invalidOptions('A decision must come from allow(), deny() or answer().');
    }
    return typeof this.options.onPermission !== 'function' && (this.#open.get(id)?.pending.settle(decision) ?? false);
  }

  withdrawAll(): void {
    for (const [id, { pending }] of [...this.#open]) {
      // An answer that has not yet gone out never will.
      this.#open.set(id, { pending });
      this.#close(id);
    }
  }

  #close(id: string): boolean {
    const entry = this.#open.get(id);
    if (!entry) return false;
    this.#open.delete(id);
    entry.pending.settle();
    const outcome = entry.decision ? (entry.decision.behavior === 'allow' ? 'allowed' : 'denied') : 'withdrawn';
    this.emit({ type: 'permission_settled', id, outcome });
    return true;
  }
}
