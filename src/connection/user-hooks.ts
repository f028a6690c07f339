import QuickLRU from 'quick-lru';
import {
  BehaviorSubject,
  catchError,
  concatMap,
  defaultIfEmpty,
  defer,
  finalize,
  first,
  from,
  map,
  of,
  raceWith,
  tap,
  type Observable,
} from 'rxjs';
import { ClaudeError, messageOf } from '../errors/claude-error.js';
import { answerOf } from '../events/awaitable.js';
import type { ResultEvent } from '../events/schemas/result.js';
import {
  HOOK_EVENTS,
  matchersOf,
  type HookCallback,
  type HookEvent,
  type HookInput,
  type HookOutput,
  type Hooks,
} from '../options/hooks.js';
import { runHostCode } from './host-code.js';
import { after$ } from './timers.js';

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

/** No turn waits for these, so they can await a prompt to their own conversation. */
const BESIDE_TURNS: readonly HookEvent[] = ['ConfigChange', 'InstructionsLoaded', 'Notification'];

type Registrations = Partial<Record<HookEvent, object[]>>;

/** The caller's hooks, each under an id by which the CLI calls it. */
export interface UserHooks {
  /** For `initialize`. Hooks that differ only in their callbacks give equal registrations. */
  readonly registrations: Registrations;
  /** Emits the answer to a `hook_callback` request. */
  call$(id: string, input: HookInput, toolUseId: string | undefined): Observable<HookOutput>;
  /** Emits once no hook is running for this event of this agent. */
  finished$(input: HookInput): Observable<unknown>;
  /** Asks the `PreToolUse` hooks that saw a call about another input for it, and emits the reason of one that objects. */
  objection$(toolUseId: string, input: Record<string, unknown>): Observable<string | undefined>;
  /** Whether a hook has told this agent to go on, since this was last asked. */
  takeSentBack(input: HookInput): boolean;
  /** Adds why a hook stopped the turn, which the CLI's result does not say. */
  explain(result: ResultEvent): ResultEvent;
}

/** Three weeks, in seconds. A timeout at a gate would crash the CLI's session. */
export const GATE_TIMEOUT = 2_000_000;
/** The CLI's own default, in seconds. */
const DEFAULT_TIMEOUT = 600;
const TIMED_BY_HOST: HookEvent = 'PostToolBatch';

interface Registered {
  readonly callback: HookCallback;
  /** In seconds. */
  readonly timeout: number;
  readonly blocksOnFailure: boolean;
}

function register(hooks: Hooks | undefined): { registrations: Registrations; callbacks: Map<string, Registered> } {
  const registrations: Registrations = {};
  const callbacks = new Map<string, Registered>();
  for (const event of HOOK_EVENTS) {
    for (const { hooks: given, matcher, timeout, onFailure } of matchersOf(hooks, event)) {
      const failure = onFailure ?? (GUARDS.includes(event) ? 'block' : undefined);
      const hookCallbackIds = given.map((callback) => {
        const id = `hook-${callbacks.size}`;
        callbacks.set(id, { callback, timeout: timeout ?? DEFAULT_TIMEOUT, blocksOnFailure: failure === 'block' });
        return id;
      });
      const forCli = event === TIMED_BY_HOST ? GATE_TIMEOUT : timeout;
      (registrations[event] ??= []).push({ matcher, hookCallbackIds, timeout: forCli, onFailure: failure });
    }
  }
  return { registrations, callbacks };
}

/** `isTimed` is for a call whose time the CLI does not keep. */
function output$(
  { callback, timeout }: Registered,
  input: HookInput,
  toolUseId: string | undefined,
  isTimed: boolean,
): Observable<HookOutput> {
  const overdue$ = after$(isTimed ? timeout * 1000 : Infinity).pipe(
    map(() => {
      throw new Error(`it took over ${timeout} s`);
    }),
  );
  const heldUp = BESIDE_TURNS.includes(input.hook_event_name) ? undefined : input.session_id;
  return runHostCode((signal) => answerOf(() => callback(input, toolUseId, { signal })), heldUp).pipe(
    defaultIfEmpty(undefined),
    raceWith(overdue$),
    map((output) => completed(output ?? {}, input)),
  );
}

export function createUserHooks(hooks: Hooks | undefined): UserHooks {
  const { registrations, callbacks } = register(hooks);
  const running$ = new BehaviorSubject<readonly HookInput[]>([]);
  /** The agents that a hook has told not to stop. */
  const sentBack = new Set<string | undefined>();
  /** The `PreToolUse` hooks that each of the latest calls went through. */
  const guardsOf = new QuickLRU<string, readonly (readonly [Registered, HookInput])[]>({ maxSize: 100 });
  /** Why each `Stop` hook would not let the turn end, when it was last asked. */
  const objections = new Map<string, string | undefined>();
  let stopReason: string | undefined;

  function note(id: string, output: HookOutput, input: HookInput): void {
    if (input.hook_event_name === 'Stop') objections.set(id, denialIn(output));
    if (sendsBack(output, input)) sentBack.add(input.agent_id);
    stopReason ??= stopReasonOf(output, input);
  }

  return {
    registrations,
    call$: (id, input, toolUseId) =>
      defer(() => {
        const registered = callbacks.get(id);
        if (!registered) throw new Error(`No hook has the id ${id}.`);
        const call = { ...input };
        if (input.hook_event_name === 'PreToolUse')
          guardsOf.set(input.tool_use_id, [...(guardsOf.get(input.tool_use_id) ?? []), [registered, input]]);
        running$.next([...running$.value, call]);
        return output$(registered, input, toolUseId, input.hook_event_name === TIMED_BY_HOST).pipe(
          tap({
            next: (output) => note(id, output, input),
            error: (error: unknown) => note(id, { reason: messageOf(error) }, input),
          }),
          finalize(() => running$.next(running$.value.filter((each) => each !== call))),
        );
      }),
    finished$({ hook_event_name, agent_id }) {
      const areOver = (calls: readonly HookInput[]): boolean =>
        !calls.some((call) => call.hook_event_name === hook_event_name && call.agent_id === agent_id);
      return areOver(running$.value) ? of(undefined) : running$.pipe(first(areOver));
    },
    objection$: (toolUseId, tool_input) =>
      from(guardsOf.get(toolUseId) ?? []).pipe(
        concatMap(([hook, input]) =>
          output$(hook, { ...input, tool_input } as HookInput, toolUseId, true).pipe(
            map(denialIn),
            catchError((error: unknown) => of(hook.blocksOnFailure ? messageOf(error) : undefined)),
          ),
        ),
        first(Boolean, undefined),
      ),
    takeSentBack: ({ agent_id }) => sentBack.delete(agent_id),
    explain(result) {
      // After a structured output the CLI asks the `Stop` hooks, and ends the turn whatever they say.
      const unheeded = result.structured_output === undefined ? undefined : [...objections.values()].find(Boolean);
      const reason = result.terminal_reason?.includes('hook') ? stopReason : unheeded;
      stopReason = undefined;
      objections.clear();
      if (!reason) return result;
      return { ...result, failure: new ClaudeError('blocked', `A hook stopped the turn: ${reason}`).toJSON() };
    },
  };
}

function denialIn({
  decision,
  reason,
  continue: goesOn,
  hookSpecificOutput: specific,
}: HookOutput): string | undefined {
  const isDenied = decision === 'block' || goesOn === false || specific?.permissionDecision === 'deny';
  return isDenied ? (specific?.permissionDecisionReason ?? reason) || 'it gave no reason' : undefined;
}

function stopReasonOf(output: HookOutput, { agent_id, hook_event_name }: HookInput): string | undefined {
  if (agent_id) return undefined;
  if (output.continue === false) return output.stopReason ?? 'it gave no reason';
  return hook_event_name === 'PostToolBatch' ? output.reason : undefined;
}

const sendsBack = ({ decision, hookSpecificOutput }: HookOutput, { hook_event_name }: HookInput): boolean =>
  hook_event_name.endsWith('Stop') && (decision === 'block' || !!hookSpecificOutput?.additionalContext);

/** The CLI rejects an answer that does not name its event. */
const completed = (output: HookOutput, { hook_event_name: hookEventName }: HookInput): HookOutput =>
  output.hookSpecificOutput
    ? { ...output, hookSpecificOutput: { hookEventName, ...output.hookSpecificOutput } }
    : output;
