import type { UserMessage } from '../connection/user-message.js';
import type { BackoffOptions } from '../errors/backoff.js';
import type { Signs } from '../errors/classify-turn.js';
import type { ClaudeErrorData } from '../errors/claude-error.js';
import type { CostEvent } from '../events/claude-event.js';
import type { ElicitationRequest } from '../events/elicitation.js';
import type { DecidedBy, PermissionDecision, PermissionRequest } from '../events/permissions.js';
import type { ResultEvent, StoppedTask } from '../events/schemas/result.js';
import type { HookInput, HookOutput } from '../options/hooks.js';
import type { ResumeState } from './resume-state.js';

/** An error as data. Its `cause` is never stored or emitted. */
export interface ErrorData extends ClaudeErrorData {
  readonly cause?: unknown;
}

/** What the conversation is doing. */
type Phase =
  | { readonly name: 'idle' }
  /** The turn waits for a process that can take its prompt. */
  | { readonly name: 'starting'; readonly turn: Turn }
  /** The prompt is written, and the CLI has not started it. */
  | { readonly name: 'sent'; readonly turn: Turn; readonly uuid: string }
  | { readonly name: 'running'; readonly turn: Turn; readonly uuid?: string }
  /** The model has answered for now, and its tasks go on. */
  | { readonly name: 'background'; readonly turn: Turn; readonly isReported: boolean }
  /** The answer waits for its schema, and to be stored. */
  | { readonly name: 'checking'; readonly turn: Turn; readonly result: ResultEvent }
  /** No go-ahead is given, and the CLI is being interrupted. */
  | { readonly name: 'stopping'; readonly turn: Turn; readonly reason: ErrorData; readonly isAnswered?: boolean }
  /** The process was lost, and the transcript is read to learn how far it got. */
  | { readonly name: 'recovering'; readonly turn: Turn; readonly next: 'backingOff' | 'starting' }
  | { readonly name: 'backingOff'; readonly turn: Turn; readonly delayMs: number }
  /** The next go-ahead is withheld, and the work in flight may finish. */
  | {
      readonly name: 'suspending';
      readonly turn: Turn;
      readonly then: 'waiting' | 'suspended';
      /** The calls that the CLI was told not to run. */
      readonly putOff: readonly string[];
    }
  /** The turn has given up its process, and goes on when a person answers. */
  | { readonly name: 'waiting'; readonly turn: Turn }
  /** The turn, or just the queue, is stored until somebody takes it up. */
  | { readonly name: 'suspended'; readonly turn?: Turn };

/** A prompt that a caller has given. */
export interface Submitted {
  /** Its id in events. */
  readonly id: string;
  /** Its id on the wire and in the transcript. */
  readonly uuid: string;
  readonly message: UserMessage;
  /** Set on one that was read from the store, whose caller is no longer there to give it again. */
  readonly isTakenUp?: boolean | undefined;
}

export interface QueuedPrompt extends Submitted {
  readonly when?: 'next-step';
  /** Set while the CLI has it: `written` to stdin, in the CLI's own queue, or `started` ahead of the last turn's end. */
  readonly delivery?: 'written' | 'queued' | 'started' | undefined;
  /** Why it cannot be sent, which fails its turn and no other. */
  readonly error?: ErrorData;
  /** Set on one that had joined a turn, and was lost with its process. */
  readonly isAnnounced?: boolean;
}

/** A call that may have run, kept so that it is never run again. */
interface StartedCall {
  readonly id: string;
  /** Its tool and the start of its input, for a note to the model. */
  readonly summary: string;
  readonly agentId?: string | undefined;
}

/** A call that the main agent has written, and that has not reached its go-ahead, as when an earlier one holds it up. */
interface UnstartedCall {
  readonly id: string;
  readonly summary: string;
  readonly messageId: string;
}

/** All the work of one prompt, over all its attempts and processes. */
export interface Turn {
  /** Counts the turns of this conversation. */
  readonly number: number;
  /** A turn that the CLI begins by itself has none. */
  readonly prompt?: Submitted | undefined;
  /** The prompts that joined it. */
  readonly joined: readonly Submitted[];
  /** Whether its `prompt` event has been emitted. */
  readonly isAnnounced: boolean;
  /** Whether its prompt got the go-ahead, so that a later attempt continues and does not repeat it. */
  readonly isSubmitted: boolean;
  /** The process that its prompt was written to. A process drops an id that it has seen. */
  readonly sentTo?: number;
  /** Set when its command runs in a subagent of its own, which leaves the main agent nothing to continue. */
  readonly isForked: boolean;
  /** Set from a suspension until the model has been told of it. */
  readonly isResuming?: boolean;
  /** Set once it has been put down, after which the CLI's count of its requests is short. */
  readonly hasPaused?: boolean;
  /** Set when its process died, until the transcript has been read. */
  readonly isLost?: boolean;
  /** Set once it is stopped for good, so that it is neither retried nor stored. */
  readonly isStopped?: boolean;
  /** Set when a caller stopped it, which is no failure. */
  readonly isCancelled?: boolean;
  /** Why its last attempt failed. */
  readonly error?: ErrorData | undefined;
  readonly retries: number;
  readonly costUsd: number;
  /** The main agent's batches of tool calls. */
  readonly steps: number;
  readonly toolsRun: number;
  readonly toolsRefused: number;
  /** Its latest calls. */
  readonly calls: readonly StartedCall[];
  /** After a crash or an interrupt, the CLI tells the model that these may have run, or were rejected. */
  readonly unstarted: readonly UnstartedCall[];
  /** Whether it has had a task to wait for, so that a `result` need not be its end. */
  readonly hasHadTasks?: boolean;
  readonly stoppedTasks: readonly (StoppedTask & { readonly wasMoved: boolean })[];
  /** The CLI's results so far, as one. */
  readonly result?: ResultEvent | undefined;
  /** The results of its attempts before a pause or a retry, whose tokens the last result must count. */
  readonly earlier?: ResultEvent | undefined;
  /** The cost that came with its last result, held back so that a cap cannot cut off what is paid for. */
  readonly lastCost?: CostEvent | undefined;
}

/** A command or a subagent that the CLI is running. */
export interface Task {
  readonly id: string;
  readonly isCommand: boolean;
  readonly description: string;
  readonly toolUseId?: string | undefined;
  /** The subagent that started it. */
  readonly agentId?: string | undefined;
  readonly isBackground: boolean;
  /** Whether the model asked for it to run in the background. Otherwise the CLI moves it there at its timeout. */
  readonly isByChoice?: boolean;
  readonly isStopping?: boolean;
}

/** A call between its `PreToolUse` and its result. */
export interface LiveCall {
  readonly id: string;
  readonly name: string;
  readonly input: Record<string, unknown>;
  readonly agentId?: string | undefined;
  readonly cwd: string;
  /** Whether a hook has changed its input. It is unset until one reports the input. */
  readonly isChanged?: boolean;
  readonly status: 'gated' | 'running' | 'asked' | 'approved' | 'putOff';
}

/** A hook callback at which the CLI waits for the go-ahead. */
export interface Gate {
  readonly requestId: string;
  readonly hook: HookInput;
  /** Set once the budgets, the caller's hooks and the store are done with it, to what they have to say. */
  readonly cleared?: HookOutput;
}

/** One process of the CLI. */
export interface Process {
  /** Counts the processes of this conversation. */
  readonly number: number;
  /** `queued` waits for a slot. `interrupting` waits for the CLI to take the interrupt, and `settling` for it to be quiet. */
  readonly stage: 'queued' | 'starting' | 'ready' | 'interrupting' | 'settling' | 'exiting';
  /** Counts its interrupts. */
  readonly interrupts: number;
  /** Which tasks the interrupt under way ends. `none` stops only the main agent, ahead of a retry. */
  readonly stops?: 'none' | 'awaited' | 'all';
  /** Set when it takes no more turns. */
  readonly isRetired?: boolean;
  /** Set when it cannot be trusted. Nothing more that it says is passed on. */
  readonly error?: ErrorData;
  /** Whether it was up before the present turn, and so may have died unnoticed. */
  readonly hasIdled?: boolean;
  /** From a prompt until the CLI says that it is idle. A background command may outlast that. */
  readonly isBusy: boolean;
  /** From the main agent's start until its result. */
  readonly isInTurn: boolean;
  /** Whether a task may still make the CLI begin a turn by itself. */
  readonly hasHadTasks: boolean;
  readonly tasks: readonly Task[];
  readonly calls: readonly LiveCall[];
  readonly gates: readonly Gate[];
  /** How the commands of a subagent in the foreground have ended since its last step. */
  readonly news: readonly { readonly agentId: string; readonly summary: string }[];
}

/** A permission request, until its answer has reached the CLI. */
export interface Approval {
  readonly request: PermissionRequest;
  readonly askedAt: number;
  /** The folder in which its call would have run, unless that is the working folder. */
  readonly cwd?: string | undefined;
  /** The CLI's request and call. There is none from a suspension until the model repeats the call. */
  readonly live?: { readonly requestId: string; readonly toolUseId: string } | undefined;
  readonly answer?: { readonly decision: PermissionDecision; readonly by: DecidedBy };
  /** Whether its `permission_settled` event has been emitted. */
  readonly isSettled?: boolean;
  /** Set on a denial that the model has been told of. It is kept for one step, since a crash can lose that note. */
  readonly isTold?: boolean;
}

export interface Elicitation {
  readonly request: ElicitationRequest;
  readonly requestId: string;
}

/** A caller's hold on the process, for a control request. An exclusive one also keeps turns from starting. */
export interface Control {
  readonly id: number;
  readonly isExclusive: boolean;
}

/** What callers ask for that changes what is stored. */
export type Command =
  | { readonly type: 'submit'; readonly prompt: QueuedPrompt }
  /** Takes a prompt out of the queue. With `stopsTurn`, one that has started is interrupted. */
  | { readonly type: 'cancel'; readonly id: string; readonly stopsTurn: boolean }
  | { readonly type: 'interrupt'; readonly keepQueued: boolean }
  | { readonly type: 'answer'; readonly id: string; readonly decision: PermissionDecision; readonly by: DecidedBy }
  | { readonly type: 'resume' };

/** The options that the rules read. */
export interface Rules {
  readonly runId: string;
  /** `resume` is a query that takes up a stored turn in place of a prompt. */
  readonly kind: 'query' | 'resume' | 'duplex' | 'session';
  readonly hasTranscript: boolean;
  readonly hasProcessPerTurn: boolean;
  /** Whether the CLI repeats failed requests by itself. */
  readonly cliRetries: boolean;
  readonly maxToolCalls?: number | undefined;
  readonly maxTurns?: number | undefined;
  readonly retry?: BackoffOptions | undefined;
}

/** One conversation, as plain data. Only `step` makes a new one. */
export interface State {
  readonly rules: Rules;
  readonly phase: Phase;
  readonly queue: readonly QueuedPrompt[];
  readonly process: Process | undefined;
  readonly approvals: readonly Approval[];
  readonly elicitations: readonly Elicitation[];
  readonly controls: readonly Control[];
  /** What the model is to be told with its next prompt. */
  readonly notes: readonly string[];
  readonly resume: ResumeState;
  /** Whether this is the conversation's one writer now. */
  readonly isHeld: boolean;
  /** Commands for a suspended conversation, which wait until it is held and its stored state has been read again. */
  readonly deferred: readonly Command[];
  /** Why the stored turn may not go on with these options. */
  readonly refusal: ErrorData | undefined;
  /** Set once no more prompts will come. */
  readonly isLastPrompt: boolean;
  /** `overdue` is past the grace period. */
  readonly drain: 'started' | 'overdue' | undefined;
  /** Set once it is closing. `keepsStored` leaves the stored state for another process to take up. */
  readonly closing: { readonly error?: ErrorData | undefined; readonly keepsStored?: boolean } | undefined;
  readonly signs: Signs;
  readonly costUsd: number;
  readonly toolsRan: boolean;
  readonly turnCount: number;
  readonly processCount: number;
  readonly holdCount: number;
}

export const turnOf = ({ phase }: State): Turn | undefined => ('turn' in phase ? phase.turn : undefined);
