import { concat, concatMap, defer, EMPTY, endWith, first, from, ignoreElements, map, materialize, of } from 'rxjs';
import { throwError, type Observable } from 'rxjs';
import { roundUsd } from '../../budget/usd.js';
import type { ClaudeEvent } from '../../events/claude-event.js';
import type { AssistantEvent, StreamEvent, UserEvent } from '../../events/schemas/messages.js';
import type { ResultEvent } from '../../events/schemas/result.js';
import { isMainReply, wholeText } from '../../reply/frames.js';
import { isRecord } from '../../options/checks.js';
import { build } from '../builders/index.js';
import type { Cli } from './cli.js';
import { freshIds } from './fresh-ids.js';
import { inOrder } from './in-order.js';
import type { FakeRun } from './log.js';
import { agentOf, ToolRunner, type Step } from './tool-runner.js';

/** Plays the script of one run, and holds it up wherever the CLI would wait for the client. */
export class Player {
  readonly tools: ToolRunner;
  readonly #subagents = new Set<string>();
  #requests = 0;
  #text = '';
  #streamedText = '';
  #isStreaming = false;
  #hasUnreportedCost = false;
  #isPriced = false;

  constructor(
    private readonly cli: Cli,
    private readonly run: FakeRun,
  ) {
    this.tools = new ToolRunner(cli, run, () => this.#onRequest());
  }

  /** Emits the turn's result. An error is a crash. */
  play$(): Observable<ResultEvent> {
    this.#onRequest();
    return this.cli.world.reply$(this.run).pipe(
      map(freshIds(this.cli.conversation.usedIds)),
      // An ending waits its turn behind the frames that came before it.
      materialize(),
      inOrder(this.cli.mailbox),
      concatMap((notice) => {
        if (notice.kind === 'E') return throwError(() => notice.error as unknown);
        const event = notice.kind === 'N' ? notice.value : build.result({ text: this.#streamedText || this.#text });
        return this.#step$(event).pipe(inOrder(this.cli.mailbox));
      }),
      first(),
    );
  }

  #step$(event: ClaudeEvent): Step {
    switch (event.type) {
      case 'assistant':
      case 'stream_event':
      case 'user':
        return this.#inAgent$(event);
      case 'result':
        return this.#end$(event);
      case 'permission_request': {
        const call = build.toolUse(event.toolName, event.input, { id: event.toolUseId });
        const asking$ = defer(() => this.tools.ask$(event));
        return this.tools.knows(event.toolUseId) ? asking$ : concat(this.#message$(call), asking$);
      }
      case 'cost':
        this.#isPriced = event.final;
        this.#spend(event.deltaUsd);
        break;
      case 'unknown':
        this.cli.print(typeof event.raw === 'string' ? event.raw : JSON.stringify(event.raw));
        break;
      // The client and the fake write these themselves, so a recording's own are left out.
      case 'prompt':
      case 'retry':
      case 'permission_settled':
      case 'elicitation_request':
      case 'elicitation_settled':
      case 'background':
      case 'task_output':
      case 'suspended':
      case 'resumed':
      case 'rewound':
      case 'command_lifecycle':
        break;
      case 'system':
        if (event.subtype === 'session_state_changed') break;
        if (event.subtype !== 'status' || event.status !== 'requesting') this.cli.emit(event);
        break;
      default:
        this.cli.emit(event);
    }
    return EMPTY;
  }

  #inAgent$(frame: AssistantEvent | StreamEvent | UserEvent): Step {
    const parentId = frame.parent_tool_use_id;
    const frame$ = defer(() => {
      if (frame.type === 'stream_event') return this.#stream$(frame);
      return frame.type === 'user' ? this.#user$(frame) : this.#message$(frame);
    });
    if (!parentId || this.#subagents.has(parentId)) return frame$;
    if (this.tools.wasDenied(parentId)) return EMPTY;
    this.#subagents.add(parentId);
    return concat(this.cli.hooks$('SubagentStart', agentOf(parentId)).pipe(ignoreElements()), frame$);
  }

  #stream$(frame: StreamEvent): Step {
    const { event } = frame;
    if (event.type === 'message_start' || event.type === 'message_stop') {
      this.#isStreaming = event.type === 'message_start';
      this.#streamedText = '';
    } else if (event.type === 'content_block_delta' && event.delta.type === 'text_delta' && !frame.parent_tool_use_id) {
      this.#streamedText += event.delta.text;
    }
    this.cli.emit(frame);
    return EMPTY;
  }

  #message$(frame: AssistantEvent): Step {
    if (isMainReply(frame)) [this.#text, this.#streamedText] = [wholeText(frame), ''];
    this.cli.emit(frame);
    const calls = frame.message.content.filter((block) => block.type === 'tool_use');
    return from(calls).pipe(
      concatMap((call) => {
        const call$ = this.tools.call$(call, frame.parent_tool_use_id ?? undefined);
        this.#reportCost();
        return call$;
      }),
    );
  }

  #user$(frame: UserEvent): Step {
    const { content } = frame.message;
    const results = typeof content === 'string' ? [] : content.filter((block) => block.type === 'tool_result');
    if (results.length === 0) return (this.cli.emit(frame), EMPTY);
    return concat(
      this.#stopSubagents$(results.map(({ tool_use_id }) => tool_use_id)),
      defer(() => this.tools.results$(frame, results)),
    );
  }

  #stopSubagents$(ids: readonly string[]): Step {
    return from(ids.filter((id) => this.#subagents.delete(id))).pipe(
      concatMap((id) => this.cli.hooks$('SubagentStop', { ...agentOf(id), stop_hook_active: false })),
      ignoreElements(),
    );
  }

  #end$(scripted: ResultEvent): Step {
    // A recorded total can include earlier turns, but its `final` cost event has told all of this one.
    if (!this.#isPriced) this.#spend(Math.max(scripted.total_cost_usd - this.run.costUsd, 0));
    const result = { num_turns: this.#requests, ...scripted, ...this.#wrappedOutput(scripted) };
    const stop = { stop_hook_active: false, last_assistant_message: result.result };
    return concat(
      this.#stopSubagents$([...this.#subagents]),
      result.is_error ? of() : this.cli.hooks$('Stop', stop),
    ).pipe(ignoreElements(), endWith(result));
  }

  /** A value that is no object travels as `{ value }`, which a script need not know. */
  #wrappedOutput({ structured_output: value }: ResultEvent): object {
    const fields = Object.keys(this.cli.link.setUp.jsonSchema?.properties ?? {});
    const isBare = value !== undefined && fields.join() === 'value' && !(isRecord(value) && 'value' in value);
    return isBare ? { structured_output: { value } } : {};
  }

  #onRequest(): void {
    this.#requests++;
    this.#text = this.#streamedText = '';
    this.cli.emit(build.system('status', { status: 'requesting' }));
  }

  #spend(usd: number): void {
    const { conversation } = this.cli;
    this.run.costUsd = roundUsd(this.run.costUsd + usd);
    conversation.totalUsd = roundUsd(conversation.totalUsd + usd);
    this.#hasUnreportedCost ||= usd > 0;
    this.#reportCost();
  }

  /** The client reads the total when a response that asks for a tool ends. */
  #reportCost(): void {
    if (!this.#hasUnreportedCost || !this.tools.isBusy || this.#isStreaming) return;
    this.#hasUnreportedCost = false;
    this.cli.emit({ type: 'stream_event', event: { type: 'message_stop' }, parent_tool_use_id: null });
  }
}
