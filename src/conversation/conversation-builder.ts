import { asyncScheduler } from 'rxjs';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../errors/classify-turn.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { PermissionRequest, PermissionSettledEvent } from '../events/permissions.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { activityOf, isBusy } from './activity.js';
import { Books } from './books.js';
import type { Conversation, ConversationInfo, ConversationStatus, QueuedPrompt } from './conversation.js';
import { halvesOf, joinHalves, type Fields } from './message-list.js';
import { MessageWriter } from './message-writer.js';

const NONE = [] as const;
const AFTER_ANSWER = { allowed: 'running', denied: 'denied', withdrawn: 'interrupted' } as const;

const isSame = (a: Fields, b: Fields): boolean =>
  a.status === b.status &&
  a.pendingPermissions === b.pendingPermissions &&
  a.queued === b.queued &&
  a.info === b.info &&
  a.costUsd === b.costUsd &&
  a.usage === b.usage &&
  a.turns === b.turns &&
  a.error === b.error;

/** Folds events into a {@link Conversation}. */
export class ConversationBuilder {
  readonly #messages = new MessageWriter();
  readonly #books = new Books();
  #signs = NO_SIGNS;
  #status: ConversationStatus = 'idle';
  #error: ClaudeErrorData | undefined;
  #promptId: string | undefined;
  #pending: readonly PermissionRequest[] = [];
  #queued: readonly QueuedPrompt[] = [];
  #info: ConversationInfo = {};
  #current: Conversation | undefined;

  /** The same object until something changes. */
  get current(): Conversation {
    const { list } = this.#messages;
    const fields: Fields = {
      status: this.#pending.length > 0 ? 'awaiting_approval' : this.#status,
      pendingPermissions: this.#pending,
      pendingElicitations: NONE,
      tasks: NONE,
      todos: NONE,
      info: this.#info,
      queued: this.#queued,
      ...this.#books.totals,
      ...(this.#error && { error: this.#error }),
    };
    const before = this.#current && halvesOf(this.#current);
    if (before?.list !== list || !isSame(before.fields, fields)) this.#current = joinHalves({ list, fields });
    return this.#current!;
  }

  apply(event: ClaudeEvent): void {
    this.#messages.apply(event);
    this.#signs = observeSigns(this.#signs, event);
    this.#books.count(event);
    const activity = activityOf(event, this.#status);
    if (activity) [this.#status, this.#error] = [activity, undefined];

    if (event.type === 'prompt') {
      this.#promptId = event.id;
      this.setQueued(this.#queued.filter(({ id }) => id !== event.id));
    } else if (event.type === 'permission_request') this.#onRequest(event);
    else if (event.type === 'permission_settled') this.#onSettled(event);
    else if (event.type === 'result') this.#onResult(event);
  }

  setQueued(prompts: readonly QueuedPrompt[]): void {
    const before = this.#queued;
    if (prompts.length === before.length && prompts.every(({ id }, index) => id === before[index]?.id)) return;
    this.#queued = prompts.map(({ id, content, when }) => ({ id, content, ...(when && { when }) }));
  }

  /** Sets what a session learns outside its events. */
  setInfo(info: ConversationInfo): void {
    this.#info = { ...this.#info, ...info };
  }

  /** A failure that no `result` reports. It ends whatever is open. */
  fail(error: ClaudeErrorData): void {
    const isKnown = this.#error?.code === error.code && this.#error.message === error.message;
    this.#end(isKnown ? this.#error : error, { tasksGoOn: false });
  }

  /** No `result` will come for the events so far, as when they are from a transcript. */
  endHistory(): void {
    const [status, error] = [this.#status, this.#error];
    this.#end(undefined, { tasksGoOn: false });
    if (!isBusy(status)) [this.#status, this.#error] = [status, error];
    this.#books.carryOver();
  }

  #onRequest(request: PermissionRequest): void {
    if (this.#pending.some(({ id }) => id === request.id)) return;
    this.#pending = [...this.#pending, { ...request }];
    this.#messages.tools.mark(request.toolUseId, 'awaiting_approval');
  }

  #onSettled({ id, outcome }: PermissionSettledEvent): void {
    const request = this.#pending.find((pending) => pending.id === id);
    if (!request) return;
    this.#pending = this.#pending.filter((pending) => pending !== request);
    this.#messages.tools.mark(request.toolUseId, AFTER_ANSWER[outcome]);
  }

  #onResult(result: ResultEvent): void {
    const error = classifyTurnError(this.#signs, result, { now: asyncScheduler.now() })?.toJSON();
    this.#signs = signsAfterTurn(this.#signs);
    const status = !error ? 'completed' : error.code === 'aborted' ? 'interrupted' : 'failed';
    this.#books.endTurn(result, status, this.#promptId);
    // An interrupt stops background tasks too, and so does the end of the process.
    this.#end(error, { tasksGoOn: status !== 'interrupted' && error?.code !== 'crashed' });
  }

  #end(error: ClaudeErrorData | undefined, { tasksGoOn }: { tasksGoOn: boolean }): void {
    this.#status = !error ? 'idle' : error.code === 'aborted' ? 'interrupted' : 'failed';
    this.#error = this.#status === 'failed' ? error : undefined;
    this.#promptId = undefined;
    for (const { id, agentId } of this.#pending) {
      if (!(agentId && tasksGoOn)) this.#onSettled({ type: 'permission_settled', id, outcome: 'withdrawn' });
    }
    this.#messages.endTurn({ tasksGoOn });
  }
}
