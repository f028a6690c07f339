import { context, trace, type Span } from '@opentelemetry/api';
import type {
  AssistantEvent,
  ClaudeEvent,
  PermissionSettledEvent,
  SystemEvent,
  ToolResultBlock,
  ToolUseBlock,
  UserEvent,
} from '../index.js';
import { isPutOff, isStopped, toolResultsIn } from '../internal.js';
import type { Approvals } from './approvals.js';
import { markFailed, operation, type ApiUsage, type Recorder } from './conventions.js';
import { RequestSpans } from './request-spans.js';
import { RequestTokens } from './request-tokens.js';

interface Call {
  readonly span: Span;
  readonly use: ToolUseBlock;
  isSettled?: boolean;
  /** The requests of the subagent that it started. */
  readonly requests: RequestSpans;
  /** A subagent in the background outlasts the result of its call. */
  readonly awaited: Set<'result' | 'subagent'>;
}

/** The steps of one turn: its requests and tool calls. A subagent's are under the call that started it. */
export class StepSpans {
  readonly tokens = new RequestTokens();
  readonly #main: RequestSpans;
  readonly #calls = new Map<string, Call>();

  constructor(
    private readonly recorder: Recorder,
    private readonly approvals: Approvals,
    private readonly turn: Span,
    model: string | undefined,
  ) {
    this.#main = new RequestSpans(recorder.tracer, this.tokens, turn, model);
  }

  /** The span of this call while it lasts, and otherwise the turn's. */
  spanOf(toolUseId: string | null | undefined): Span {
    return this.#calls.get(toolUseId ?? '')?.span ?? this.turn;
  }

  observe(event: ClaudeEvent): void {
    if (event.type === 'stream_event') this.#requestsOf(event)?.onStream(event);
    else if (event.type === 'assistant') this.#onAssistant(event);
    else if (event.type === 'user') this.#onUser(event);
    else if (event.type === 'system') this.#onSystem(event);
    else if (event.type === 'permission_settled') this.#settle(this.#calls.get(event.toolUseId ?? ''), event);
  }

  /** Ends what the turn has cut short. */
  end(): void {
    this.#main.end();
    for (const [id, { span }] of this.#calls) {
      span.setAttribute('rxclaude.tool.unfinished', true);
      this.#endCall(id);
    }
  }

  #requestsOf({ parent_tool_use_id: id }: Pick<UserEvent, 'parent_tool_use_id'>): RequestSpans | undefined {
    return id ? this.#calls.get(id)?.requests : this.#main;
  }

  #onAssistant(event: AssistantEvent): void {
    const { message, error, parent_tool_use_id } = event;
    const requests = this.#requestsOf(event);
    if (error) requests?.onFailure(error);
    // The CLI writes messages of its own too, such as a command's output.
    else if (message.model !== '<synthetic>') requests?.onMessage(message);
    for (const block of message.content) {
      if (block.type === 'tool_use') this.#startCall(block, this.spanOf(parent_tool_use_id));
    }
  }

  #startCall(use: ToolUseBlock, parent: Span): void {
    const { id, name, input } = use;
    const { tracer } = this.recorder;
    const attributes = { ...operation('execute_tool'), 'gen_ai.tool.name': name, 'gen_ai.tool.call.id': id };
    const span = tracer.startSpan(`execute_tool ${name}`, { attributes }, trace.setSpan(context.active(), parent));
    this.#capture(span, 'gen_ai.tool.call.arguments', input);
    const requests = new RequestSpans(tracer, this.tokens, span, undefined);
    this.#calls.set(id, { span, use, requests, awaited: new Set(['result']) });
  }

  #settle(call: Call | undefined, { outcome, by, input }: PermissionSettledEvent): void {
    if (!call) return;
    call.isSettled = true;
    call.span.setAttributes({ 'rxclaude.permission.outcome': outcome, 'rxclaude.permission.by': by });
    this.#capture(call.span, 'gen_ai.tool.call.arguments', input);
  }

  #onUser(event: UserEvent): void {
    this.#requestsOf(event)?.onSent();
    for (const result of toolResultsIn(event)) this.#onResult(result, event.tool_use_result);
  }

  #onResult(result: ToolResultBlock, details: unknown): void {
    const { tool_use_id: id, content, is_error } = result;
    const call = this.#calls.get(id);
    if (!call) return;
    const { agentId, usage } = (details ?? {}) as { agentId?: string; usage?: ApiUsage };
    if (agentId && usage) call.requests.onLastUsage(usage);
    const approval = isPutOff(result) ? undefined : this.approvals.take(call.use);
    if (approval && !call.isSettled) this.#settle(call, approval);
    if (isPutOff(result) || isStopped(result)) call.span.setAttribute('rxclaude.tool.unfinished', true);
    else if (is_error) markFailed(call.span, 'tool_error');
    // Images are left out.
    const text = typeof content === 'string' ? content : content?.filter(({ type }) => type === 'text');
    this.#capture(call.span, 'gen_ai.tool.call.result', text);
    this.#arrive(id, 'result');
  }

  #onSystem(event: SystemEvent): void {
    if (event.subtype === 'status' && event.status === 'requesting') {
      this.#main.onSent();
    } else if (event.subtype === 'api_retry') {
      this.#main.onFailure(event.error, event.retry_delay_ms);
    } else if (event.subtype === 'task_started' && event.task_type === 'local_agent') {
      const call = this.#calls.get(event.tool_use_id ?? '');
      call?.span.setAttributes({ 'gen_ai.agent.name': event.subagent_type, 'gen_ai.agent.id': event.task_id });
      call?.awaited.add('subagent');
      call?.requests.onSent();
    } else if (event.subtype === 'task_notification') {
      const id = event.tool_use_id ?? '';
      if (event.status === 'failed' && this.#calls.has(id)) markFailed(this.spanOf(id), 'tool_error');
      this.#arrive(id, 'subagent');
    }
  }

  #arrive(id: string, part: 'result' | 'subagent'): void {
    const awaited = this.#calls.get(id)?.awaited;
    awaited?.delete(part);
    if (awaited?.size === 0) this.#endCall(id);
  }

  #endCall(id: string): void {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    call?.requests.end();
    call?.span.end();
  }

  #capture(span: Span, name: string, value: unknown): void {
    if (!this.recorder.captureContent || value === undefined) return;
    span.setAttribute(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
}
