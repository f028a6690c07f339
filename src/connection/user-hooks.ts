import { BehaviorSubject, defaultIfEmpty, defer, finalize, first, ignoreElements, map, tap } from 'rxjs';
import type { Observable } from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { HOOK_EVENTS, matchersOf } from '../options/hooks.js';
import type { HookCallback, HookEvent, HookInput, HookOutput, Hooks } from '../options/hooks.js';
import { runHostCode } from './host-code.js';

/** Where a broken hook must let nothing through. Elsewhere blocking does harm: in `Stop` it buys another request. */
const GUARDS: readonly HookEvent[] = [
  'UserPromptSubmit',
  'UserPromptExpansion',
  'PreToolUse',
  'PreSkillShellCommand',
  'PermissionRequest',
  'PostToolBatch',
  'PreModelSwitch',
];

/** The caller's hooks, each under an id by which the CLI calls it. */
export class UserHooks {
  readonly registrations: Partial<Record<HookEvent, object[]>> = {};
  readonly #callbacks = new Map<string, HookCallback>();
  readonly #running$ = new BehaviorSubject<readonly HookInput[]>([]);
  /** The agents that a hook has told not to stop. */
  readonly #sentBack = new Set<string | undefined>();
  #stopReason: string | undefined;

  constructor(hooks: Hooks | undefined) {
    for (const event of HOOK_EVENTS) {
      for (const { hooks: callbacks, matcher, timeout, onFailure } of matchersOf(hooks, event)) {
        const hookCallbackIds = callbacks.map((callback) => {
          const id = `hook-${this.#callbacks.size}`;
          this.#callbacks.set(id, callback);
          return id;
        });
        const failure = onFailure ?? (GUARDS.includes(event) ? 'block' : undefined);
        (this.registrations[event] ??= []).push({ matcher, hookCallbackIds, timeout, onFailure: failure });
      }
    }
  }

  call$(id: string, input: HookInput, toolUseId: string | undefined): Observable<HookOutput> {
    return defer(() => {
      const callback = this.#callbacks.get(id);
      if (!callback) throw new Error(`No hook has the id ${id}.`);
      const call = { ...input };
      this.#running$.next([...this.#running$.value, call]);
      return runHostCode((signal) => answerOf(() => callback(input, toolUseId, { signal }))).pipe(
        defaultIfEmpty(undefined),
        map((output) => completed(output ?? {}, input)),
        tap({
          next: (output) => this.#note(output, input),
          error: (error: unknown) => this.#note({ reason: messageOf(error) }, input),
        }),
        finalize(() => this.#running$.next(this.#running$.value.filter((each) => each !== call))),
      );
    });
  }

  /** Completes once no hook is running for this event of this agent. */
  finished$({ hook_event_name, agent_id }: HookInput): Observable<never> {
    const isSame = (call: HookInput): boolean => call.hook_event_name === hook_event_name && call.agent_id === agent_id;
    return this.#running$.pipe(
      first((calls) => !calls.some(isSame)),
      ignoreElements(),
    );
  }

  /** Whether a hook has told this agent to go on, since this was last asked. */
  takeSentBack({ agent_id }: HookInput): boolean {
    return this.#sentBack.delete(agent_id);
  }

  /** The CLI's result does not say why a hook stopped the turn. */
  explain(result: ResultEvent): ResultEvent {
    const reason = this.#stopReason;
    this.#stopReason = undefined;
    if (!reason || !result.terminal_reason?.includes('hook')) return result;
    return { ...result, failure: new ClaudeError('blocked', `A hook stopped the turn: ${reason}`).toJSON() };
  }

  #note(output: HookOutput, input: HookInput): void {
    if (sendsBack(output, input)) this.#sentBack.add(input.agent_id);
    if (input.agent_id) return;
    if (output.continue === false) this.#stopReason ??= output.stopReason ?? 'it gave no reason';
    else if (input.hook_event_name === 'PostToolBatch') this.#stopReason ??= output.reason;
  }
}

const sendsBack = ({ decision, hookSpecificOutput }: HookOutput, { hook_event_name }: HookInput): boolean =>
  hook_event_name.endsWith('Stop') && (decision === 'block' || !!hookSpecificOutput?.additionalContext);

/** The CLI rejects an answer that does not name its event. */
const completed = (output: HookOutput, { hook_event_name: hookEventName }: HookInput): HookOutput =>
  output.hookSpecificOutput
    ? { ...output, hookSpecificOutput: { hookEventName, ...output.hookSpecificOutput } }
    : output;
