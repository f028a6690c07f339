// A hook may change the input of a call. The frames keep the model's, and the audit log needs the one that ran.
import type { HookInput, HookOutput } from '../options/hooks.js';

/** A hook's input that names a call. */
export type CallHookInput = HookInput<'PreToolUse' | 'PostToolUse' | 'PostToolUseFailure'>;

export const RAN_INPUT_ID = 'ran-input';

/** What a hook of the CLI's settings or plugins has changed shows only in these events. */
export const RAN_INPUT_EVENTS = ['PostToolUse', 'PostToolUseFailure'] as const;

/** The input that a hook of the caller's puts in place of the model's. */
export function updatedInputIn(
  hook: HookInput,
  { hookSpecificOutput }: HookOutput,
): Record<string, unknown> | undefined {
  const { updatedInput } = (hookSpecificOutput ?? {}) as { updatedInput?: Record<string, unknown> };
  return hook.hook_event_name === 'PreToolUse' ? updatedInput : undefined;
}
