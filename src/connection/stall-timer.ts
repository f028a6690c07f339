import { asyncScheduler, type Subscription } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import type { Frame } from '../events/claude-event.js';
import { textOf } from '../events/text-of.js';
import { after$, DEADLINE_PARTS } from './timers.js';

/** Twice the CLI's own limit for a silent stream, so that its repeat of the request has time to answer. */
const DEFAULT_STALL_MS = 600_000;

const stalled = (who: string, stallMs: number): ClaudeError =>
  new ClaudeError('stalled', `${who} was silent for ${stallMs} ms. Retry, or raise stallMs.`);

export interface StallTimer {
  /** The main agent's model is awaited from now. */
  start(): void;
  observe(frame: Frame): void;
  /** The CLI waits at a hook. That is no silence, unless a response is still streaming. */
  onHook(): void;
  stop(): void;
}

/** Notices silence while a model is awaited. `pingGapMs` is how long the CLI may keep the API's pings to itself. */
export function createStallTimer(
  stallMsOf: () => number | undefined,
  pingGapMs: number,
  onStall: (error: ClaudeError) => void,
): StallTimer {
  let timer: Subscription | undefined;
  let heardAt = 0;
  let subagentHeardAt = 0;
  let isStreaming = false;

  /** One timer that looks at the clock is cheaper than a new one for each delta. */
  function watch(silentMs: number): void {
    const stallMs = stallMsOf() ?? DEFAULT_STALL_MS;
    const limitMs = isStreaming ? Math.max(stallMs, pingGapMs) : stallMs;
    if (silentMs >= limitMs) return onStall(stalled('The model', stallMs));
    const waitMs = Math.ceil(Math.min(limitMs - silentMs, limitMs / DEADLINE_PARTS));
    // A wait counts for no more than was asked, so time in which the event loop was blocked is no silence.
    timer = after$(waitMs).subscribe(() => watch(Math.min(silentMs + waitMs, asyncScheduler.now() - heardAt)));
  }

  function stop(): void {
    timer?.unsubscribe();
    isStreaming = false;
  }

  function start(): void {
    stop();
    heardAt = asyncScheduler.now();
    watch(0);
  }

  /** A subagent streams nothing to the host, so the CLI is given limits for it. This sees it give up on a request. */
  function observeSubagent(frame: Frame): void {
    const stallMs = stallMsOf() ?? DEFAULT_STALL_MS;
    const retry = frame.type === 'tool_progress' ? frame.subagent_retry : undefined;
    const isUnanswered = retry?.error_status === null && asyncScheduler.now() - subagentHeardAt >= stallMs;
    const hasTimedOut =
      frame.type === 'assistant' && !!frame.error && /idle timeout|timed out/i.test(textOf(frame.message.content));
    if (retry || frame.type !== 'tool_progress') subagentHeardAt = asyncScheduler.now() + (retry?.retry_delay_ms ?? 0);
    if (isUnanswered || hasTimedOut) onStall(stalled("A subagent's model", stallMs));
  }

  function observe(frame: Frame): void {
    if (frame.type === 'stream_event') {
      heardAt = asyncScheduler.now();
      if (frame.event.type === 'message_start') isStreaming = true;
      // The CLI repeats a response that it has abandoned.
      else if (frame.event.type === 'message_stop') (frame.abandoned_blocks ? start : stop)();
    } else if ('parent_tool_use_id' in frame && frame.parent_tool_use_id) {
      observeSubagent(frame);
    } else if (frame.type === 'assistant') {
      heardAt = asyncScheduler.now();
      if (!isStreaming && frame.message.content.some(({ type }) => type === 'tool_use')) stop();
    } else if (frame.type === 'result') {
      stop();
    } else if (frame.type === 'system' && frame.subtype === 'status') {
      if (frame.status === 'requesting') start();
      else if (frame.status === 'compacting') stop();
    } else if (frame.type === 'system' && frame.subtype === 'api_retry') {
      heardAt = asyncScheduler.now() + frame.retry_delay_ms;
    }
  }

  return { start, observe, stop, onHook: () => (isStreaming ? undefined : stop()) };
}
