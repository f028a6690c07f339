import { Subscription, type Observer } from 'rxjs';
import type { ClaudeError } from '../errors/claude-error.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { HookInput } from '../options/hooks.js';
import type { Connection } from '../connection/connection.js';
import { isInHostCode } from '../connection/host-code.js';
import type { UserMessage } from '../connection/user-message.js';

/** The transcript is written in order, so the results of the latest calls vouch for those before them. */
const CHECKED_CALLS = 100;

/** The caller's side of a turn. A turn that the CLI begins by itself has none. */
export interface TurnRequest {
  /** The id in the `prompt` event. */
  readonly id: string;
  /** The id on the wire and in the transcript. */
  readonly uuid: string;
  readonly message: UserMessage;
  readonly observer?: Observer<ClaudeEvent>;
}

/** One attempt at a turn, from when it is sent until it ends. */
interface Attempt {
  readonly uuid?: string;
  /** Whether the process was up before this turn, and so may have died unnoticed. */
  readonly isOnOldProcess?: boolean;
  hasStarted: boolean;
}

/** The record of one turn, over all its attempts. */
export class Turn {
  readonly isNested = isInHostCode();
  /** Its timers, and its hold on a process. */
  readonly resources = new Subscription();
  /** The latest calls of the main agent that were given the go-ahead. */
  readonly unconfirmedCalls: string[] = [];
  attempt: Attempt | undefined;
  /** The process of its latest attempt. */
  connection: Connection | undefined;
  /** Why the host is stopping it. */
  stoppedBecause: ClaudeError | undefined;
  /** The id under which its prompt reached the go-ahead. */
  submittedAs: string | undefined;
  isAnnounced = false;
  isCancelled = false;
  retries = 0;
  costUsd = 0;
  toolsRun = 0;
  toolsRefused = 0;
  readonly #callIds = new Set<string>();

  constructor(readonly request?: TurnRequest) {}

  /** Whether an event is this turn's, and not that of a subagent which an earlier turn left running. */
  claims(event: ClaudeEvent): boolean {
    if (event.type === 'assistant' || event.type === 'user' || event.type === 'stream_event') {
      if (event.parent_tool_use_id && !this.#callIds.has(event.parent_tool_use_id)) return false;
    }
    if (event.type === 'assistant') {
      for (const block of event.message.content) if (block.type === 'tool_use') this.#callIds.add(block.id);
    }
    return true;
  }

  /** Counts a call, and gives whether it may run. */
  admitTool({ agent_id, tool_use_id }: HookInput<'PreToolUse'>, maxToolCalls: number): boolean {
    if (this.toolsRun >= maxToolCalls) return (this.toolsRefused++, false);
    this.toolsRun++;
    if (!agent_id && this.unconfirmedCalls.push(tool_use_id) > CHECKED_CALLS) this.unconfirmedCalls.shift();
    return true;
  }
}
