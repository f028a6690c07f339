import { asyncScheduler, catchError, defer, endWith, of, Subject, Subscription, take, type Observable } from 'rxjs';
import type { ClaudeEvent, PermissionRequest, ToolUseBlock } from '../../index.js';
import { toolResultsIn } from '../../internal.js';
import { build } from '../builders/index.js';
import { callIdsOf, withIds } from './fresh-ids.js';
import type { FakeRun } from './log.js';

/** What is to be played: an event, the script's ending, or a deferred call that the CLI takes up by itself. */
export type Cue =
  | ClaudeEvent
  | { readonly type: 'script_end' }
  | { readonly type: 'script_error'; readonly error: unknown }
  | { readonly type: 'deferred_call'; readonly call: ToolUseBlock };

/** A call that was not run because its turn was suspended. */
export interface PostponedCall {
  readonly call: ToolUseBlock;
  readonly request?: PermissionRequest | undefined;
  /** The CLI takes up a deferred call under its id. The model repeats any other. */
  readonly isDeferred?: boolean;
}

/** The call whose approval, result or task this is. */
function subjectOf(cue: Cue): string | undefined {
  if (cue.type === 'permission_request' || cue.type === 'task_output') return cue.toolUseId;
  if (cue.type === 'system') return (cue as { tool_use_id?: string }).tool_use_id;
  return cue.type === 'user' ? toolResultsIn(cue)[0]?.tool_use_id : undefined;
}

export const parentOf = (cue: Cue): string | undefined =>
  (cue as { parent_tool_use_id?: string | null }).parent_tool_use_id ?? undefined;

/** How far the script of one run has got. It outlives a process, so that a resumed run goes on where it was. */
export class Playback {
  /** The prompts that join the run. */
  readonly joined$ = new Subject<string>();
  readonly #script = new Subscription();
  readonly #added$ = new Subject<void>();
  #due: Cue[] = [];
  /** What has to wait for the main agent's next turn. */
  #held: Cue[] = [];
  readonly #postponed = new Map<string | undefined, PostponedCall>();
  /** The new id of each call that was repeated. */
  readonly #repeats = new Map<string | undefined, string>();
  /** The calls that were cut off or denied. The rest of their work is not played. */
  readonly #dropped = new Set<string | undefined>();
  readonly #askedAbout = new Set<string>();

  constructor(readonly run: FakeRun) {}

  /** Emits once there is a cue to take. */
  readonly ready$ = defer(() => (this.#due.length > 0 ? of(undefined) : this.#added$.pipe(take(1))));

  get deferred(): ToolUseBlock | undefined {
    return [...this.#postponed.values()].find(({ isDeferred }) => isDeferred)?.call;
  }

  start(script$: Observable<ClaudeEvent>): void {
    const cues$: Observable<Cue> = script$.pipe(
      endWith({ type: 'script_end' } as const),
      catchError((error: unknown) => of({ type: 'script_error', error } as const)),
    );
    const add = (cue: Cue): void => {
      if (cue.type === 'permission_request') this.#askedAbout.add(cue.toolUseId);
      this.#due.push(cue);
      this.#added$.next();
    };
    this.#script.add(cues$.subscribe(add));
  }

  stop(): void {
    this.#script.unsubscribe();
  }

  /** The next cue, unless that is held or dropped. */
  take(): Cue | undefined {
    const cue = this.#due.shift();
    const renamed = cue && this.#asRepeated(cue);
    if (!renamed) return undefined;
    const calls = [subjectOf(renamed), parentOf(renamed)];
    if (calls.some((id) => this.#postponed.has(id))) this.hold(renamed);
    else if (!calls.some((id) => this.#dropped.has(id))) return renamed;
    else for (const id of callIdsOf(renamed as ClaudeEvent)) this.drop(id);
    return undefined;
  }

  putBack(...cues: Cue[]): void {
    this.#due.unshift(...cues);
  }

  hold(cue: Cue): void {
    this.#held.push(cue);
  }

  drop(callId: string): void {
    this.#dropped.add(callId);
  }

  postpone(postponed: PostponedCall): void {
    this.#postponed.set(postponed.call.id, postponed);
  }

  /** Whether the script has, by now, a request for the approval of this call. */
  asksAbout(callId: string): boolean {
    return this.#askedAbout.has(callId);
  }

  join(prompt: string): void {
    this.run.joined.push({ prompt, at: asyncScheduler.now() });
    this.joined$.next(prompt);
  }

  /** The main agent is at work again. `notes` are what the client has told the model about the postponed calls. */
  goOn(notes: string): void {
    const calls = [...this.#postponed.values()].flatMap((postponed) => this.#takeUp(postponed, notes));
    this.#postponed.clear();
    this.#due = [...calls, ...this.#held, ...this.#due];
    this.#held = [];
    if (this.#due.length > 0) this.#added$.next();
  }

  #takeUp({ call, request, isDeferred }: PostponedCall, notes: string): Cue[] {
    if (isDeferred) return [{ type: 'deferred_call', call }];
    // A note quotes only the start of a long input.
    if (notes.includes(`must not be repeated: ${call.name} ${JSON.stringify(call.input).slice(0, 1000)}`)) {
      this.drop(call.id);
      return [];
    }
    const id = `${call.id}_again`;
    this.#repeats.set(call.id, id);
    if (this.asksAbout(call.id)) this.#askedAbout.add(id);
    return [build.toolUse(call.name, call.input, { id }), ...(request ? [request] : [])];
  }

  #latestId(callId: string): string {
    const next = this.#repeats.get(callId);
    return next === undefined ? callId : this.#latestId(next);
  }

  /** A subagent does not outlive its process, so it is the main agent that repeats a call. */
  #asRepeated(cue: Cue): Cue {
    const isSubject = this.#repeats.has(subjectOf(cue));
    if (!isSubject && !this.#repeats.has(parentOf(cue))) return cue;
    const renamed = withIds(cue, (id) => this.#latestId(id));
    return isSubject && renamed.type === 'user' ? { ...renamed, parent_tool_use_id: null } : renamed;
  }
}
