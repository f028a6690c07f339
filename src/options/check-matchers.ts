import { invalidOptions } from '../errors/claude-error.js';
import { HOOK_EVENTS, matchersOf, type HookEvent, type Hooks } from './hooks.js';

/** The CLI calls no callback when its process starts or ends, so these events come only for these causes. */
const CAUSES: Partial<Record<HookEvent, readonly string[]>> = {
  SessionStart: ['clear', 'compact'],
  SessionEnd: ['clear'],
};

/** Refuses a hook that the CLI would accept and never call, or not when its author expects. */
export function checkMatchers(hooks: Hooks): void {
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
