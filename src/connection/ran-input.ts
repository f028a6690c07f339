// A hook may change the input of a call. The frames keep the model's, and the audit log needs the one that ran.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MANAGED_DIR } from '../disk/config-dir.js';
import type { Plan } from '../options/early-launch.js';
import { matchersOf, type HookInput, type HookOutput } from '../options/hooks.js';
import { loadsProject } from '../options/start-up-files.js';

/** A hook's input that names a call. */
export type CallHookInput = HookInput<'PreToolUse' | 'PostToolUse' | 'PostToolUseFailure'>;

export const RAN_INPUT_ID = 'ran-input';

/** What in the config folder can hold a hook, or switch on a plugin that does. */
const HOOK_FILES = ['settings.json', 'remote-settings.json', 'skills', 'commands', 'agents'];
/** The options that bring in more such files, or whose files may be on another machine. */
const HOOK_OPTIONS = ['settings', 'plugins', 'agents', 'additionalDirectories', 'args', 'spawn'] as const;
const HOOK_VARIABLE = /^CLAUDE_CODE_.*(PLUGIN|SETTINGS|SKILL)/;

function mayLoadHooks({ options, launch }: Plan): boolean {
  if (options.sealed) return false;
  const paths = [MANAGED_DIR, ...HOOK_FILES.map((name) => join(launch.configDir, name))];
  const variables = [...Object.keys(process.env), ...Object.keys(launch.command.env)];
  return (
    loadsProject(options) ||
    HOOK_OPTIONS.some((key) => options[key]) ||
    variables.some((name) => HOOK_VARIABLE.test(name)) ||
    paths.some(existsSync)
  );
}

/**
 * What a hook in a file or a `PermissionRequest` hook has changed shows only in these events. They cost the CLI a
 * millisecond for each call, so a run that can have no such hook goes without.
 */
export const ranInputEvents = (plan: Plan): readonly CallHookInput['hook_event_name'][] =>
  mayLoadHooks(plan) || matchersOf(plan.options.hooks, 'PermissionRequest').length > 0
    ? ['PostToolUse', 'PostToolUseFailure']
    : [];

/** The input that a hook of the caller's puts in place of the model's. */
export function updatedInputIn(
  hook: HookInput,
  { hookSpecificOutput }: HookOutput,
): Record<string, unknown> | undefined {
  const { updatedInput } = (hookSpecificOutput ?? {}) as { updatedInput?: Record<string, unknown> };
  return hook.hook_event_name === 'PreToolUse' ? updatedInput : undefined;
}
