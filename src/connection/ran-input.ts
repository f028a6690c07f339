// A hook may change the input of a call. The frames keep the model's, and the audit log needs the one that ran.
import type { HookInput, HookOutput, Hooks } from '../options/hooks.js';
import type { Options } from '../options/options.js';

/** A hook's input that names a call. */
export type CallHookInput = HookInput<'PreToolUse' | 'PostToolUse' | 'PostToolUseFailure'>;

const LISTENER = [{ hooks: [(): HookOutput => ({})] }];

/** What a hook of the CLI's settings or plugins has changed shows only in these events. A sealed run has no such hook. */
export const ranInputHooks = ({ sealed }: Options): Hooks =>
  sealed ? {} : { PostToolUse: LISTENER, PostToolUseFailure: LISTENER };

/** The input that a call runs with, if this hook's input or answer tells it. */
export function ranInputIn(
  hook: HookInput,
  { hookSpecificOutput }: HookOutput,
): { hook: CallHookInput; input: Record<string, unknown> } | undefined {
  if (hook.hook_event_name === 'PostToolUse' || hook.hook_event_name === 'PostToolUseFailure')
    return { hook, input: hook.tool_input };
  const input = (hookSpecificOutput as { updatedInput?: Record<string, unknown> } | undefined)?.updatedInput;
  return input && hook.hook_event_name === 'PreToolUse' ? { hook, input } : undefined;
}
