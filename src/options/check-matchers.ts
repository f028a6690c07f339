import { invalidOptions } from '../errors/claude-error.js';
import { HOOK_EVENTS, matchersOf, type HookEvent, type Hooks } from './hooks.js';
import type { Options } from './options.js';

/** The CLI calls no callback when its process starts or ends, so these events come only for these causes. */
const CAUSES: Partial<Record<HookEvent, readonly string[]>> = {
  SessionStart: ['clear', 'compact'],
  SessionEnd: ['clear'],
};

/** The CLI runs these only as command hooks of settings, though it takes a callback for them. */
const NEVER_CALLED = ['Setup', 'CwdChanged', 'FileChanged'];

function checkEvent(event: string, { worktree }: Options): void {
  if (NEVER_CALLED.includes(event)) {
    throw invalidOptions(`Claude Code calls no callback for ${event}. Give it a command hook in "settings".`);
  }
  if (!HOOK_EVENTS.includes(event as HookEvent)) {
    throw invalidOptions(`In "hooks", "${event}" is not one of ${HOOK_EVENTS.join(', ')}.`);
  }
  if (event === 'WorktreeCreate' && worktree) {
    throw invalidOptions('A WorktreeCreate hook is not called for "worktree", which is made before the hooks are set.');
  }
}

/** Refuses a hook that the CLI would accept and never call, or not when its author expects. */
export function checkMatchers(hooks: Hooks, options: Options): void {
  for (const [event, matchers] of Object.entries(hooks)) if (matchers) checkEvent(event, options);
  for (const event of HOOK_EVENTS) {
    const causes = CAUSES[event];
    for (const { matcher = '*' } of matchersOf(hooks, event)) {
      if (causes && !matcher.split('|').every((cause) => causes.includes(cause))) {
        throw invalidOptions(
          `A ${event} hook is not called when a process starts or ends. Give it the matcher "${causes.join('" or "')}".`,
        );
      }
      try {
        if (matcher !== '*') new RegExp(matcher);
      } catch {
        throw invalidOptions(`In "hooks", the matcher "${matcher}" is not a regular expression, such as Write|Edit.`);
      }
    }
  }
}
