import { concat, defer, EMPTY, Subject, takeWhile, tap, toArray, type Observable } from 'rxjs';
import { ConversationBuilder } from '../conversation/conversation-builder.js';
import type { Conversation } from '../conversation/conversation.js';
import type { InfoChanges } from '../conversation/info.js';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { Options } from '../options/options.js';
import type { Storage } from '../store/storage.js';
import { turnOf, type State } from '../turns/state.js';

/** What was said before: under the session's own id if that exists, else in the conversation that it takes up. */
export function history$(
  storage: Storage,
  id: string | undefined,
  { resume, resumeSessionAt }: Options,
): Observable<ClaudeEvent[]> {
  const isBeforeCut = (event: ClaudeEvent): boolean =>
    !resumeSessionAt || resumeSessionAt !== (event.type === 'prompt' ? event.id : 'uuid' in event && event.uuid);
  let hasOwn = false;
  return concat(
    id === undefined ? EMPTY : storage.history$(id).pipe(tap(() => (hasOwn = true))),
    defer(() => (resume && !hasOwn ? storage.history$(resume).pipe(takeWhile(isBeforeCut, true)) : EMPTY)),
  ).pipe(toArray());
}

/** What a session shows: its history, the events since, and the prompts that wait. */
export class SessionView {
  readonly change$ = new Subject<void>();
  /** The id under which each prompt is shown, by its id on the wire. A history has only the latter. */
  readonly promptIds = new Map<string, string>();
  /** The last message shown, which a rewind must name to prove that it has seen them all. */
  lastUuid: string | undefined;
  /** The prompts that are shown, and that the CLI's history lacks. */
  readonly unsentIds = new Set<string>();
  #uuidBeforePrompt: string | undefined;
  #builder = new ConversationBuilder();
  /** The prompts that are messages. */
  readonly #shownIds = new Set<string>();
  /** What `queued` was last made from. */
  #listed: { readonly queue: State['queue']; readonly unshownIds: string } | undefined;

  constructor(readonly uuidOf: (id: string) => string) {}

  get current(): Conversation {
    return this.#builder.current;
  }

  /** Starts again from a history. */
  load(history: readonly ClaudeEvent[], state: State): void {
    const { info } = this.#builder.current;
    this.#builder = new ConversationBuilder();
    this.#builder.setInfo(info);
    this.#shownIds.clear();
    for (const event of history) {
      const id = event.type === 'prompt' && this.promptIds.get(event.id);
      this.#apply(id && event.type === 'prompt' ? { ...event, id } : event);
    }
    this.#builder.endHistory();
    this.#listed = undefined;
    this.showQueue(state);
  }

  apply(event: ClaudeEvent): void {
    this.#apply(event);
    this.change$.next();
  }

  /** A prompt of the turn still counts as waiting while it is no message, as when its host died before the CLI wrote it. */
  showQueue(state: State): void {
    const turn = turnOf(state);
    const unshown = [turn?.prompt ?? [], turn?.joined ?? []].flat().filter(({ id }) => !this.#shownIds.has(id));
    const deferred = state.deferred.flatMap((command) => (command.type === 'submit' ? command.prompt : []));
    const unshownIds = [...unshown, ...deferred].map(({ id }) => id).join();
    if (state.queue === this.#listed?.queue && unshownIds === this.#listed.unshownIds) return;
    this.#listed = { queue: state.queue, unshownIds };
    const waiting: State['queue'] = [
      ...unshown,
      ...state.queue.filter(({ id }) => !this.#shownIds.has(id)),
      ...deferred,
    ];
    this.#builder.setQueued(
      waiting.map(({ id, message, when }) => ({ id, content: message.content, ...(when && { when }) })),
    );
    this.change$.next();
  }

  markUnsent(id: string): void {
    this.unsentIds.add(id);
    if (this.lastUuid === this.uuidOf(id)) this.lastUuid = this.#uuidBeforePrompt;
  }

  /** Forgets the last prompt, which was never sent, so that it may be submitted again. The error stays. */
  takeBack(promptId: string): void {
    const { error } = this.current;
    this.#builder.apply({ type: 'rewound', promptId });
    for (const ids of [this.unsentIds, this.#shownIds]) ids.delete(promptId);
    this.promptIds.delete(this.uuidOf(promptId));
    if (error) this.showError(error);
  }

  wasRewound(id: string): boolean {
    return this.#shownIds.has(id) && !this.current.messages.some((message) => message.id === id);
  }

  showError(error: ClaudeErrorData): void {
    this.#builder.showError(error);
    this.change$.next();
  }

  showInfo(changes: InfoChanges): void {
    this.#builder.setInfo(changes);
    this.change$.next();
  }

  #apply(event: ClaudeEvent): void {
    this.#builder.apply(event);
    if (event.type === 'prompt') {
      this.#uuidBeforePrompt = this.lastUuid;
      this.lastUuid = this.uuidOf(event.id);
      this.promptIds.set(this.lastUuid, event.id);
      this.#shownIds.add(event.id);
    } else if ((event.type === 'assistant' || event.type === 'user') && !event.parent_tool_use_id) {
      this.lastUuid = event.uuid ?? this.lastUuid;
    }
  }
}
