import { asyncScheduler, type Subscription } from 'rxjs';
import { ClaudeError } from '../errors/claude-error.js';
import type { Frame } from '../events/claude-event.js';
import { after } from './scheduling.js';

/** Twice the CLI's own limit for a silent stream, so that its repeat of the request has time to answer. */
const DEFAULT_STALL_MS = 600_000;

/** Notices silence, but only while the main agent's model is awaited. */
export class StallTimer {
  #timer: Subscription | undefined;
  #silentSince = 0;

  constructor(
    private readonly stallMs: () => number | undefined,
    private readonly onStall: (error: ClaudeError) => void,
  ) {}

  observe(frame: Frame): void {
    if (frame.type === 'stream_event') {
      // The CLI repeats a response that it has abandoned.
      if (frame.event.type === 'message_stop' && !frame.abandoned_blocks) this.stop();
      else this.#silentSince = asyncScheduler.now();
    } else if (frame.type === 'assistant' && !frame.parent_tool_use_id) {
      if (frame.message.content.some(({ type }) => type === 'tool_use')) this.stop();
      else this.#silentSince = asyncScheduler.now();
    } else if (frame.type === 'system' && frame.subtype === 'status') {
      if (frame.status === 'requesting') this.start();
      else if (frame.status === 'compacting') this.stop();
    } else if (frame.type === 'system' && frame.subtype === 'api_retry') {
      this.#silentSince = asyncScheduler.now() + frame.retry_delay_ms;
    } else if (frame.type === 'result') {
      this.stop();
    }
  }

  start(): void {
    this.stop();
    this.#silentSince = asyncScheduler.now();
    this.#check();
  }

  stop(): void {
    this.#timer?.unsubscribe();
  }

  /** One timer that looks at the clock is cheaper than a new one for each delta. */
  #check(): void {
    const stallMs = this.stallMs() ?? DEFAULT_STALL_MS;
    const leftMs = this.#silentSince + stallMs - asyncScheduler.now();
    if (leftMs > 0)
      this.#timer = after(stallMs === Infinity ? stallMs : Math.min(leftMs, stallMs), () => this.#check());
    else this.onStall(new ClaudeError('stalled', `The model was silent for ${stallMs} ms. Retry, or raise stallMs.`));
  }
}
