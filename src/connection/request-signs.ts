// What the frames show of model requests, which the CLI does not announce in any one way. All of it is pure.
import type { Observable } from 'rxjs';
import type { ClaudeError } from '../errors/claude-error.js';
import type { Frame } from '../events/claude-event.js';
import type { AssistantEvent } from '../events/schemas/messages.js';
import { textOf } from '../events/text-of.js';

/** The key of the main agent. A subagent's is its `agent_id`. */
export const MAIN = '';

/** Frames and hook inputs carry it, though the CLI's types do not always say so. */
export const agentOf = (source: object): string => (source as { agent_id?: string }).agent_id ?? MAIN;

/** The CLI writes assistant frames of its own, to report an error or a command's output. */
export const isFromModel = (frame: Frame): frame is AssistantEvent =>
  frame.type === 'assistant' && frame.message.model !== '<synthetic>';

/** Whether a skill begins to run in a subagent of its own. */
export const startsFork = (frame: Frame): boolean =>
  frame.type === 'system' && frame.subtype === 'task_started' && !!frame.ambient && frame.task_type === 'local_agent';

/** What the frames have shown of the main agent's latest request. */
export interface MainRequest {
  readonly stage: 'sent' | 'streaming' | 'answered';
  readonly lastTool?: string;
  /** The reading of the total that covers all of its response, if one has been asked for. */
  readonly reading$?: Observable<never> | undefined;
  /** Whether the CLI has since written a message of its own, which another request will answer. */
  readonly isSentBack?: boolean;
  /** Why the request after it was not admitted. */
  readonly refusal?: ClaudeError;
}

export const SENT: MainRequest = { stage: 'sent' };

export function observeMain(main: MainRequest, frame: Frame): MainRequest {
  if (frame.type === 'stream_event') {
    if (frame.event.type === 'message_start') return { stage: 'streaming' };
    return frame.event.type === 'message_stop' ? { ...main, stage: 'answered', reading$: undefined } : main;
  }
  if (frame.type === 'user')
    return frame.isSynthetic && !frame.parent_tool_use_id ? { ...main, isSentBack: true } : main;
  if (!isFromModel(frame) || frame.parent_tool_use_id) return main;
  const lastTool = frame.message.content.find((block) => block.type === 'tool_use')?.name ?? main.lastTool;
  return { stage: main.stage === 'sent' ? 'answered' : main.stage, ...(lastTool && { lastTool }) };
}

interface CliRetry {
  readonly agent_id?: string;
  /** Null where the connection failed, which may have been in mid-reply. */
  readonly error_status: number | null;
  readonly retry_delay_ms: number;
}

/** The CLI's notice that it will repeat a failed request, of the main agent or a subagent. */
export function retryIn(frame: Frame): CliRetry | undefined {
  if (frame.type === 'tool_progress') return (frame as { subagent_retry?: CliRetry }).subagent_retry;
  return frame.type === 'system' && frame.subtype === 'api_retry' ? frame : undefined;
}

/** The subagent that is about to follow a paid request with another, and will pass no gate on the way. */
export function subagentGoingOn(frame: Frame): string | undefined {
  const retry = retryIn(frame);
  if (retry) return retry.error_status === null ? retry.agent_id : undefined;
  const isContinuation =
    frame.type === 'user' && frame.isSynthetic && textOf(frame.message.content).startsWith('Output token limit hit');
  return isContinuation && agentOf(frame) !== MAIN ? agentOf(frame) : undefined;
}
