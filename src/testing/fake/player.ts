import {
  asyncScheduler,
  concat,
  concatMap,
  defer,
  EMPTY,
  endWith,
  from,
  ignoreElements,
  map,
  of,
  repeat,
  Subscription,
  tap,
  throwError,
  type Observable,
} from 'rxjs';
import type {
  AssistantEvent,
  ElicitationAnswer,
  ElicitationRequest,
  ResultEvent,
  StreamEvent,
  SystemEvent,
  UserEvent,
} from '../../index.js';
import { isMainReply, isRecord, roundUsd, toolResultsIn, wholeText } from '../../internal.js';
import { build } from '../builders/index.js';
import type { Cli } from './cli.js';
import { inOrder } from './in-order.js';
import type { FakeRun } from './log.js';
import { parentOf, type Cue, type Playback } from './playback.js';
import { ToolRunner, type Step } from './tool-runner.js';

/** What a player needs of the turns that it plays in. */
export interface Turns {
  /** Whether the main agent is at work on this player's script. */
  isPlaying(player: Player): boolean;
  /** Completes once the main agent may make its next request. It emits a result if it may not. */
  beforeRequest$(isAfterDeferredCall: boolean): Step;
  onResult(result: ResultEvent): void;
  /** `wakesAgent` is set where the CLI tells the model. */
  onTaskEnd(player: Player, wakesAgent: boolean): void;
}

const MAIN_AGENT_CUES = ['assistant', 'stream_event', 'user', 'result', 'script_end'];

/** Plays the script of one run in one process, and holds it up wherever the CLI would wait for the client. */
export class Player {
  readonly tools: ToolRunner;
  /** The calls whose subagents have started. */
  readonly #subagents = new Set<string>();
  /** The calls whose tasks are running. */
  readonly #taskCalls = new Set<string>();
  #playing = Subscription.EMPTY;
  #requests = 0;
  #text = '';
  #streamedText = '';
  #isStreaming = false;
  #hasUnreportedCost = false;
  #isPriced = false;

  constructor(
    private readonly cli: Cli,
    readonly playback: Playback,
    private readonly turns: Turns,
  ) {
    this.tools = new ToolRunner(cli, playback, (isAfterDeferredCall) =>
      turns
        .beforeRequest$(isAfterDeferredCall)
        .pipe(tap({ complete: () => turns.isPlaying(this) && this.onRequest() })),
    );
  }

  get hasTasks(): boolean {
    return this.#taskCalls.size > 0;
  }

  /** Plays on, and gives up any wait for the client. An error is a crash. */
  play(): void {
    this.#playing.unsubscribe();
    const playing = new Subscription();
    this.#playing = playing;
    const results$ = this.playback.ready$.pipe(
      inOrder(this.cli.mailbox),
      concatMap(() => this.#step$(this.playback.take())),
      repeat(),
    );
    playing.add(
      results$.subscribe({
        next: (result) => this.turns.onResult(result),
        error: (error: unknown) => this.cli.crash(error),
      }),
    );
  }

  /** Stops playing here. The playback is left fit for another process to go on with. */
  close(outcome: FakeRun['outcome']): void {
    this.#playing.unsubscribe();
    this.tools.abandon();
    for (const id of this.#taskCalls) this.playback.drop(id);
    this.cli.shared.endRun(this.playback, outcome);
  }

  /** The main agent goes to the model. */
  onRequest(): void {
    this.#requests++;
    this.#text = '';
    this.#streamedText = '';
    this.cli.emit(build.system('status', { status: 'requesting' }));
  }

  #step$(cue: Cue | undefined): Step {
    if (!cue) return EMPTY;
    if (MAIN_AGENT_CUES.includes(cue.type) && !parentOf(cue) && !this.turns.isPlaying(this)) {
      this.playback.hold(cue);
      return EMPTY;
    }
    switch (cue.type) {
      case 'assistant':
      case 'stream_event':
      case 'user':
        return this.#inAgent$(cue);
      case 'result':
        return this.#end$(cue);
      case 'script_end':
        // It also ends each turn that follows a task.
        this.playback.hold(cue);
        return this.#end$(this.#answer());
      case 'background':
        return this.hasTasks && this.turns.isPlaying(this) ? this.#end$(this.#answer()) : EMPTY;
      case 'script_error':
        return throwError(() => cue.error);
      case 'deferred_call':
        return this.tools.takeUp$(cue.call);
      case 'permission_request':
        if (this.tools.knows(cue.toolUseId)) return this.tools.ask$(cue);
        if (!this.turns.isPlaying(this)) this.playback.hold(cue);
        else this.playback.putBack(build.toolUse(cue.toolName, cue.input, { id: cue.toolUseId }), cue);
        break;
      case 'elicitation_request':
        return this.#elicit$(cue);
      case 'cost':
        this.#isPriced = cue.final;
        this.#spend(cue.deltaUsd);
        break;
      case 'task_output':
        Object.assign(this.cli.tasks.get(cue.taskId) ?? {}, { output: cue.output });
        break;
      case 'unknown':
        this.cli.print(typeof cue.raw === 'string' ? cue.raw : JSON.stringify(cue.raw));
        break;
      // The client and the fake write these themselves, so a recording's own are left out.
      case 'prompt':
      case 'retry':
      case 'permission_settled':
      case 'elicitation_settled':
      case 'suspended':
      case 'resumed':
      case 'rewound':
      case 'command_lifecycle':
        break;
      case 'system':
        return this.#system$(cue);
      default:
        this.cli.emit(cue);
    }
    return EMPTY;
  }

  #system$(frame: SystemEvent): Step {
    const { tasks } = this.cli;
    if (frame.subtype === 'task_started' && frame.is_backgrounded) return this.#startTask$(frame);
    const task = 'task_id' in frame ? tasks.get(String(frame.task_id)) : undefined;
    if (task && frame.subtype === 'task_notification') {
      return this.#stopSubagents$([task.callId]).pipe(tap({ complete: () => tasks.end(task.id, frame) }));
    }
    const isFakesOwn =
      frame.subtype === 'session_state_changed' ||
      frame.subtype === 'background_tasks_changed' ||
      (frame.subtype === 'task_updated' && task) ||
      (frame.subtype === 'status' && frame.status === 'requesting');
    if (!isFakesOwn) this.cli.emit(frame);
    return EMPTY;
  }

  #startTask$(frame: SystemEvent & { subtype: 'task_started' }): Step {
    const { tool_use_id: callId = '', task_type } = frame;
    const isCommand = task_type === 'local_bash';
    if (this.tools.wasDenied(callId)) {
      this.playback.drop(callId);
      return EMPTY;
    }
    this.#taskCalls.add(callId);
    this.cli.tasks.start(frame, (status) => {
      this.#taskCalls.delete(callId);
      this.#subagents.delete(callId);
      if (!this.tools.isOpen(callId)) this.playback.drop(callId);
      this.turns.onTaskEnd(this, status !== 'stopped' || !isCommand);
    });
    return isCommand ? EMPTY : this.#startSubagent$(callId);
  }

  #inAgent$(frame: AssistantEvent | StreamEvent | UserEvent): Step {
    const parentId = frame.parent_tool_use_id;
    const frame$ = defer(() => {
      if (frame.type === 'stream_event') return this.#stream$(frame);
      return frame.type === 'user' ? this.#user$(frame) : this.#message$(frame);
    });
    if (!parentId || this.#subagents.has(parentId)) return frame$;
    return this.tools.wasDenied(parentId) ? EMPTY : concat(this.#startSubagent$(parentId), frame$);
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
    if (isMainReply(frame)) {
      this.#text = wholeText(frame);
      this.#streamedText = '';
    }
    this.cli.emit(frame);
    const calls = frame.message.content.filter((block) => block.type === 'tool_use');
    return from(calls).pipe(
      concatMap((call) => {
        const call$ = this.tools.call$(call, parentOf(frame));
        this.#reportCost();
        return call$;
      }),
    );
  }

  #user$(frame: UserEvent): Step {
    const results = toolResultsIn(frame);
    if (results.length === 0) this.cli.emit(frame);
    return concat(
      this.#stopSubagents$(results.map(({ tool_use_id }) => tool_use_id).filter((id) => !this.#taskCalls.has(id))),
      defer(() => this.tools.results$(frame, results)),
    );
  }

  #elicit$({ serverName, message, mode, requestedSchema, url }: ElicitationRequest): Step {
    const fields = { mcp_server_name: serverName, message, mode, requested_schema: requestedSchema, url };
    return this.cli.client.ask$<ElicitationAnswer>({ subtype: 'elicitation', ...fields }).pipe(
      map((answer) => this.playback.run.elicitations.push({ message, answer, at: asyncScheduler.now() })),
      ignoreElements(),
    );
  }

  #startSubagent$(callId: string): Observable<never> {
    this.#subagents.add(callId);
    return this.cli.hooks$('SubagentStart', this.tools.agentOf(callId)).pipe(ignoreElements());
  }

  #stopSubagents$(ids: readonly string[]): Observable<never> {
    return from(ids.filter((id) => this.#subagents.delete(id))).pipe(
      concatMap((id) => this.cli.hooks$('SubagentStop', { ...this.tools.agentOf(id), stop_hook_active: false })),
      ignoreElements(),
    );
  }

  #answer(): ResultEvent {
    return build.result({ text: this.#streamedText || this.#text });
  }

  #end$(scripted: ResultEvent): Step {
    // A sibling of the deferred call has no result in the script.
    if (this.playback.deferred) {
      this.playback.hold(scripted);
      return this.tools.endAsDeferred$();
    }
    // A recorded total can include earlier turns, but its `final` cost event has told all of this one.
    if (!this.#isPriced) this.#spend(Math.max(scripted.total_cost_usd - this.playback.run.costUsd, 0));
    const result = { num_turns: this.#requests, ...scripted, ...this.#wrappedOutput(scripted) };
    const stop = { stop_hook_active: false, last_assistant_message: result.result };
    this.#requests = 0;
    return concat(
      this.#stopSubagents$([...this.#subagents].filter((id) => !this.#taskCalls.has(id))),
      result.is_error ? of() : this.cli.hooks$('Stop', stop),
    ).pipe(ignoreElements(), endWith(result));
  }

  /** A value that is no object travels as `{ value }`, which a script need not know. */
  #wrappedOutput({ structured_output: value }: ResultEvent): object {
    const fields = Object.keys(this.cli.client.setUp.jsonSchema?.properties ?? {});
    const isBare = value !== undefined && fields.join() === 'value' && !(isRecord(value) && 'value' in value);
    return isBare ? { structured_output: { value } } : {};
  }

  #spend(usd: number): void {
    const { conversation } = this.cli;
    const { run } = this.playback;
    run.costUsd = roundUsd(run.costUsd + usd);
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
