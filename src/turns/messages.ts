import type { ConnectionEvent } from '../connection/connection.js';
import type { KnownCommand, UserMessage } from '../connection/user-message.js';
import type { ClaudeEvent } from '../events/claude-event.js';
import type { ElicitationAnswer } from '../events/elicitation.js';
import type { PermissionSettledEvent } from '../events/permissions.js';
import type { ResultEvent } from '../events/schemas/result.js';
import type { HookOutput } from '../options/hooks.js';
import type { Options } from '../options/options.js';
import type { Saved } from './saved.js';
import type { Command, Control, ErrorData, Rules, Task } from './state.js';

/** What the store holds of a conversation, as read when it is opened, and again each time that it is held. */
export interface Stored {
  readonly sessionId?: string | undefined;
  readonly hasTranscript: boolean;
  /** Whether another writer has added to it since this one last held it. */
  readonly hasMovedOn: boolean;
  /** The prompts of its history, where that has been read again. */
  readonly promptUuids?: readonly string[];
  readonly saved?: Saved | undefined;
  /** The rules, with the stored run's guards. */
  readonly rules: Rules;
  /** Why the stored turn may not go on with these options. */
  readonly refusal?: ErrorData | undefined;
}

type FromCaller =
  | Command
  | { readonly type: 'answerElicitation'; readonly id: string; readonly answer: ElicitationAnswer }
  | { readonly type: 'change'; readonly changes: Options }
  | { readonly type: 'control'; readonly control: Control }
  | { readonly type: 'controlDone'; readonly id: number }
  /** `forkAt` is where an unstored fork is now cut, and `null` if nothing is left of it. */
  | { readonly type: 'rewound'; readonly promptId: string; readonly forkAt?: string | null | undefined }
  | { readonly type: 'lastPrompt' }
  | { readonly type: 'drain' }
  | { readonly type: 'graceOver' }
  | { readonly type: 'close'; readonly error?: ErrorData | undefined };

/** What the work of a state reports. */
type FromWork =
  | { readonly type: 'opened'; readonly stored: Stored }
  | { readonly type: 'held'; readonly stored?: Stored | undefined }
  | { readonly type: 'holdFailed'; readonly error: ErrorData }
  | { readonly type: 'storageFailed'; readonly error: ErrorData }
  | { readonly type: 'spawned'; readonly hasIdled?: boolean | undefined }
  | { readonly type: 'idFreed' }
  /** The prompt may be written, unless `refusal` says why not. `uuid` is a new one, for one that cannot go under its own. */
  | { readonly type: 'admitted'; readonly uuid: string; readonly refusal?: ErrorData | undefined }
  | { readonly type: 'gateCleared'; readonly requestId: string; readonly output: HookOutput }
  /** The answer is stored and may go to the CLI, unless `refusal` says why its changed input may not run. */
  | { readonly type: 'answerCleared'; readonly id: string; readonly refusal?: string | undefined }
  | { readonly type: 'checked'; readonly result: ResultEvent }
  /** Which of the turn's prompts, and of the results of its calls, the transcript holds. */
  | { readonly type: 'inspected'; readonly found: readonly string[] }
  | { readonly type: 'taskOutput'; readonly taskId: string; readonly toolUseId: string; readonly output: string }
  | { readonly type: 'interruptTaken' }
  | { readonly type: 'interruptDone' }
  | { readonly type: 'interruptFailed' }
  | { readonly type: 'backoffOver' }
  | { readonly type: 'taskWaitOver' }
  /** The CLI has nothing left to do, and has not said so. */
  | { readonly type: 'idleOverdue' }
  | { readonly type: 'timedOut'; readonly error: ErrorData }
  /** The process has rested for `idleMs`, or another run needs its slot. */
  | { readonly type: 'letGo' };

export type Message = FromCaller | FromWork | ConnectionEvent;

/** A message, with the time in epoch milliseconds and a random number below 1, so that `step` needs neither. */
export type Input = Message & { readonly at: number; readonly chance: number };

/** What the conversation tells its callers. */
export type Report =
  /** `promptId` names the turn that the event belongs to. */
  | { readonly type: 'event'; readonly event: ClaudeEvent; readonly promptId?: string | undefined }
  /** A call that nobody was asked about. It is no part of the run's own stream. */
  | { readonly type: 'audit'; readonly event: PermissionSettledEvent }
  /** A prompt's turn is over, or it has left the queue. */
  | {
      readonly type: 'ended';
      readonly promptId: string;
      readonly error?: ErrorData | undefined;
      readonly isUnstarted?: true;
      /** Whether it was shown, and never became part of the history. */
      readonly isUnsent?: boolean;
    }
  /** The commands that a process has said it knows. */
  | { readonly type: 'commands'; readonly commands: readonly KnownCommand[] | undefined }
  /** Something failed outside any turn. */
  | { readonly type: 'error'; readonly error: ErrorData }
  /** No process can be had for the controls that wait. */
  | { readonly type: 'controlsRefused'; readonly error: ErrorData };

export type Output =
  | Report
  | { readonly type: 'send'; readonly uuid: string; readonly message: UserMessage; readonly joins: boolean }
  | { readonly type: 'reply'; readonly requestId: string; readonly response: object }
  | { readonly type: 'stopTask'; readonly taskId: string }
  | { readonly type: 'readOutput'; readonly task: Task }
  /** Closes the stdin of a process that has nothing left to do. */
  | { readonly type: 'close' }
  | { readonly type: 'kill' };
