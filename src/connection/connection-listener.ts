import type { Observable } from 'rxjs';
import type { ClaudeError } from '../errors/claude-error.js';
import type { CostEvent, Frame, UnknownEvent } from '../events/claude-event.js';
import type { PermissionDecision } from '../events/permissions.js';
import type { CliRequest } from '../events/schemas/control.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { HookInput } from '../options/hooks.js';

/** Whoever runs turns on a connection. */
export interface ConnectionListener {
  /** Any event but a result. */
  onEvent(event: Frame | UnknownEvent | CostEvent): void;
  /** A turn has ended, and this is the last of its cost. */
  onResult(result: ResultEvent, cost: CostEvent): void;
  /** A prompt, the caller's or the CLI's own, is at the go-ahead. */
  onPrompt(input: HookInput<'UserPromptSubmit'>): void;
  /** Counts a call that is about to run, or gives the reason why it may not. */
  admitTool(call: HookInput<'PreToolUse'>): string | undefined;
  onPermission(request: CliRequest<'can_use_tool'>): Observable<PermissionDecision>;
  /** The work under way cannot go on, and is being interrupted. */
  onFault(error: ClaudeError): void;
  /** It has become ready, quiet or busy, or has finished stopping. */
  onChange(): void;
  /** The process is gone. There is no error if it was asked to end. */
  onGone(error: ClaudeError | undefined): void;
}
