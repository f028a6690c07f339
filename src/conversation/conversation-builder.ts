import { asyncScheduler } from 'rxjs';
import { classifyTurnError, NO_SIGNS, observeSigns, signsAfterTurn } from '../errors/classify-turn.js';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { ClaudeEvent, PromptEvent } from '../events/claude-event.js';
import type { ElicitationRequest } from '../events/elicitation.js';
import type { PermissionRequest } from '../events/permissions.js';
import type { AssistantEvent } from '../events/schemas/messages.js';
import type { ResultEvent } from '../events/schemas/result.js';
import { wholeText } from '../reply/frames.js';
import { activityOf, isBusy } from './activity.js';
import { ConversationTotals } from './conversation-totals.js';
import type { Conversation, ConversationInfo, ConversationStatus, QueuedPrompt, Todo } from './conversation.js';
import { infoAfter, withInfo, withUsedTokens, type InfoChanges } from './info.js';
import { joinConversation, type Fields, type MessageList } from './message-list.js';
import { MessageWriter } from './message-writer.js';
import { isRunning } from './tasks.js';

/** What a rewind to a prompt puts back. */
interface BeforePrompt {
  readonly todos: readonly Todo[];
  readonly taskCount: number;
  readonly turnCount: number;
  readonly usedTokens: number;
}

const withRequest = <Request extends { id: string }>(pending: readonly Request[], request: Request) =>
  pending.some(({ id }) => id === request.id) ? pending : [...pending, { ...request }];

const without = <Item extends { id: string }>(items: readonly Item[], id: string) =>
  items.some((item) => item.id === id) ? items.filter((item) => item.id !== id) : items;

const isSame = (a: Fields, b: Fields): boolean =>
  a.error === b.error && (Object.keys(b) as (keyof Fields)[]).every((key) => a[key] === b[key]);

/** Folds the events of one conversation into a {@link Conversation}. */
export class ConversationBuilder {
  readonly #messages = new MessageWriter();
  readonly #totals = new ConversationTotals();
  readonly #beforePrompts = new Map<string, BeforePrompt>();
  #signs = NO_SIGNS;
  /** What the main agent is doing. */
  #activity: ConversationStatus = 'idle';
  #error: ClaudeErrorData | undefined;
  #promptId: string | undefined;
  /** The main agent's latest message in this turn. */
  #lastReply: AssistantEvent | undefined;
  #permissions: readonly PermissionRequest[] = [];
  #elicitations: readonly ElicitationRequest[] = [];
  #queued: readonly QueuedPrompt[] = [];
  #info: ConversationInfo = {};
  #shown: { list: MessageList; fields: Fields; conversation: Conversation } | undefined;

  /** The same object until something changes. */
  get current(): Conversation {
    const { list, tasks, todos } = this.#messages;
    const { costUsd, usage, turns } = this.#totals;
    const fields: Fields = {
      status: this.#status,
      pendingPermissions: this.#permissions,
      pendingElicitations: this.#elicitations,
      queued: this.#queued,
      tasks,
      todos,
      info: this.#info,
      costUsd,
      usage,
      turns,
      ...(this.#error && { error: this.#error }),
    };
    if (this.#shown?.list !== list || !isSame(this.#shown.fields, fields)) {
      this.#shown = { list, fields, conversation: joinConversation({ list, fields }) };
    }
    return this.#shown.conversation;
  }

  get #status(): ConversationStatus {
    if (this.#permissions.length + this.#elicitations.length > 0) return 'awaiting_approval';
    return this.#activity === 'idle' && this.#messages.tasks.some(isRunning) ? 'background' : this.#activity;
  }

  apply(event: ClaudeEvent): void {
    this.#messages.apply(event);
    this.#signs = observeSigns(this.#signs, event);
    this.#totals.count(event);
    this.#info = infoAfter(this.#info, event);
    const activity = activityOf(event, this.#activity);
    if (activity) this.#become(activity);

    if (event.type === 'prompt') this.#onPrompt(event);
    else if (event.type === 'permission_request') this.#permissions = withRequest(this.#permissions, event);
    else if (event.type === 'permission_settled') this.#permissions = without(this.#permissions, event.id);
    else if (event.type === 'elicitation_request') this.#elicitations = withRequest(this.#elicitations, event);
    else if (event.type === 'elicitation_settled') this.#elicitations = without(this.#elicitations, event.id);
    else if (event.type === 'result') this.#onResult(event);
    else if (event.type === 'suspended') this.#onSuspended();
    else if (event.type === 'assistant' && !event.parent_tool_use_id) this.#lastReply = event;
    else if (event.type === 'resumed') this.#onResumed(event.promptId);
    else if (event.type === 'rewound') this.#onRewound(event.promptId);
  }

  setQueued(prompts: readonly QueuedPrompt[]): void {
    const before = this.#queued;
    const isKnown = ({ id, when }: QueuedPrompt, index: number) =>
      id === before[index]?.id && when === before[index].when;
    if (prompts.length === before.length && prompts.every(isKnown)) return;
    this.#queued = prompts.map(({ id, content, when }) => ({ id, content, ...(when && { when }) }));
  }

  /** Sets what a session learns outside its events. A field that is not given stays as it is. */
  setInfo(changes: InfoChanges): void {
    this.#info = withInfo(this.#info, changes);
  }

  /** A failure that no `result` reports. It ends the turn, unless that is stored, but no task. */
  fail(error: ClaudeErrorData): void {
    if (error.code === 'suspended') return this.apply({ type: 'suspended' });
    if (this.#activity === 'suspended') return this.showError(error);
    const isKnown = this.#error?.code === error.code && this.#error.message === error.message;
    this.#endTurn(isKnown ? this.#error : error);
  }

  /** An error that belongs to no turn. One that is under way, or suspended, stays so. */
  showError(error: ClaudeErrorData): void {
    const isAtRest = !isBusy(this.#activity) && this.#activity !== 'suspended';
    this.#become(isAtRest ? 'failed' : this.#activity, error);
  }

  /** No more events will come for the work so far, as when it is from a transcript. A suspended turn stays so. */
  endHistory(): void {
    const activity = this.#activity;
    const error = this.#error;
    this.#messages.stopTasks(() => true);
    if (activity !== 'suspended') {
      this.#keepFailure();
      this.#endTurn(undefined);
    }
    if (!isBusy(activity)) this.#become(activity, error);
    this.#totals.carryOver();
  }

  #become(activity: ConversationStatus, error?: ClaudeErrorData): void {
    this.#activity = activity;
    this.#error = error;
  }

  #onPrompt({ id, joined }: PromptEvent): void {
    if (!joined) this.#keepFailure();
    const { todos, tasks } = this.#messages;
    const usedTokens = this.#info.context?.usedTokens ?? 0;
    this.#beforePrompts.set(id, { todos, taskCount: tasks.length, turnCount: this.#totals.turns.length, usedTokens });
    if (!joined) this.#promptId = id;
    this.#queued = without(this.#queued, id);
    this.#showRequests();
  }

  #onResult(result: ResultEvent): void {
    const error = classifyTurnError(this.#signs, result, { now: asyncScheduler.now() })?.toJSON();
    this.#signs = signsAfterTurn(this.#signs);
    this.#totals.endTurn(result, error, this.#promptId);
    // An interrupt stops the subagents too, and the end of the process stops every task.
    if (error?.code === 'aborted') this.#messages.stopTasks(({ kind }) => kind === 'subagent');
    if (error?.code === 'crashed') this.#messages.stopTasks(() => true);
    this.#endTurn(error);
  }

  /** A transcript has no results. There a turn has failed if its last message reports an API error. */
  #keepFailure(): void {
    const reply = this.#lastReply;
    this.#lastReply = undefined;
    if (!reply?.error || this.#promptId === undefined) return;
    const { session_id } = reply;
    const result = { type: 'result', subtype: 'success', is_error: true, result: wholeText(reply), session_id };
    const error = classifyTurnError(this.#signs, result as ResultEvent, { now: asyncScheduler.now() });
    if (error) this.#totals.addFailure(this.#promptId, error.toJSON());
  }

  /** A turn that was stored while it waited to try again has not failed, though its transcript ends so. */
  #onResumed(promptId: string | undefined): void {
    if (promptId === undefined) return;
    this.#promptId = promptId;
    const { turns } = this.#totals;
    if (turns.at(-1)?.promptId === promptId) this.#totals.keepTurns(turns.length - 1);
  }

  #onSuspended(): void {
    this.#messages.endTurn();
    this.#showRequests();
  }

  /** A pending request outlasts a suspension, though the CLI was told that its call did not run. */
  #showRequests(): void {
    for (const request of this.#permissions) this.#messages.apply(request);
  }

  #onRewound(promptId: string): void {
    const before = this.#beforePrompts.get(promptId);
    if (!before) return;
    this.#endTurn(undefined);
    this.#messages.rewind(promptId, before.todos, before.taskCount);
    this.#totals.keepTurns(before.turnCount);
    if (this.#info.context) this.#info = withUsedTokens(this.#info, before.usedTokens);
    const ids = [...this.#beforePrompts.keys()];
    for (const id of ids.slice(ids.indexOf(promptId))) this.#beforePrompts.delete(id);
  }

  #endTurn(error: ClaudeErrorData | undefined): void {
    if (!error) this.#become('idle');
    else if (error.code === 'aborted') this.#become('interrupted');
    else this.#become('failed', error);
    this.#promptId = undefined;
    this.#lastReply = undefined;
    // A request that can be a task's outlives the turn.
    const hasTasks = this.#messages.tasks.some(isRunning);
    for (const { id, agentId } of this.#permissions) {
      if (!(agentId && hasTasks)) this.apply({ type: 'permission_settled', id, outcome: 'withdrawn' });
    }
    if (!hasTasks && this.#elicitations.length > 0) this.#elicitations = [];
    this.#messages.endTurn();
  }
}
