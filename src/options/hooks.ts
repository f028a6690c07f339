import type { Awaitable } from '../events/awaitable.js';

/** What every hook is told. */
export interface BaseHookInput {
  /** The conversation. */
  session_id: string;
  /** Where the CLI keeps it. */
  transcript_path: string;
  /** The working folder. */
  cwd: string;
  /** The mode in force. */
  permission_mode?: string;
  /** Set inside a subagent. */
  agent_id?: string;
  /** The subagent's kind. */
  agent_type?: string;
}

/** A tool call, as hooks see it. */
export interface HookToolCall {
  /** The tool, such as `Bash`. */
  tool_name: string;
  /** Its arguments. */
  tool_input: Record<string, unknown>;
  /** The id of its `tool_use` block. */
  tool_use_id: string;
}

/** The events that a hook can take, each with its own fields, under the CLI's names. */
export interface HookFields {
  /** Before a tool runs. */
  PreToolUse: HookToolCall;
  /** After a tool has succeeded. */
  PostToolUse: HookToolCall & { tool_response: unknown };
  /** After a tool has failed. */
  PostToolUseFailure: HookToolCall & { error: string };
  /** After all the calls of one message, before the next request. */
  PostToolBatch: { tool_calls: (HookToolCall & { tool_response?: unknown })[] };
  /** Before the CLI asks for an approval. */
  PermissionRequest: Omit<HookToolCall, 'tool_use_id'>;
  /** Before a prompt goes to the model. */
  UserPromptSubmit: { prompt: string };
  /** When the model has finished its answer. */
  Stop: { stop_hook_active: boolean; last_assistant_message?: string };
  /** When a subagent starts. */
  SubagentStart: { agent_id: string; agent_type: string };
  /** When a subagent has finished. */
  SubagentStop: { agent_id: string; stop_hook_active: boolean; last_assistant_message?: string };
  /** Before the history is summarised. */
  PreCompact: { trigger: 'manual' | 'auto'; custom_instructions: string | null };
  /** After the history is summarised. */
  PostCompact: { trigger: 'manual' | 'auto'; compact_summary: string };
  /** After `/clear` or a summary, never when a process starts. It needs the matcher `clear` or `compact`. */
  SessionStart: { source: string };
  /** On `/clear`, never when a process ends. It needs the matcher `clear`. */
  SessionEnd: { reason: string };
  /** When the CLI would notify its user. */
  Notification: { message: string; notification_type: string };
}

/** The name of a hook's event. */
export type HookEvent = keyof HookFields;

/** What a hook for this event is told. */
export type HookInput<Event extends HookEvent = HookEvent> = {
  [Name in Event]: BaseHookInput & HookFields[Name] & { hook_event_name: Name };
}[Event];

/** A hook's answer. Nothing, or `{}`, means go on. */
export interface HookOutput {
  /** `false` ends the turn, as `blocked`. */
  continue?: boolean;
  /** Why it ends. */
  stopReason?: string;
  /** Drops a prompt, or in `Stop` makes the model go on. */
  decision?: 'block';
  /** Why it is blocked. */
  reason?: string;
  /** A note for the user. */
  systemMessage?: string;
  /** What only some events take. `hookEventName` is filled in. */
  hookSpecificOutput?: {
    hookEventName?: HookEvent;
    permissionDecision?: 'allow' | 'deny' | 'ask';
    permissionDecisionReason?: string;
    updatedInput?: Record<string, unknown>;
    additionalContext?: string;
    [field: string]: unknown;
  };
}

/** Host code that the CLI calls. The signal fires when the CLI no longer waits for it. */
export type HookCallback<Event extends HookEvent = HookEvent> = (
  input: HookInput<Event>,
  toolUseId: string | undefined,
  context: { readonly signal: AbortSignal },
) => Awaitable<HookOutput | void>;

/** Some hooks, and when they apply. */
export interface HookMatcher<Event extends HookEvent = HookEvent> {
  /** A pattern for the tool's name, such as `Write|Edit`. Default: all. */
  readonly matcher?: string;
  /** The callbacks. */
  readonly hooks: readonly HookCallback<Event>[];
  /** How many seconds the CLI waits for each. */
  readonly timeout?: number;
  /** What a throw or a timeout does. Default: `block` where a hook guards a prompt, a tool or a request. */
  readonly onFailure?: 'block' | 'continue';
}

/** Hooks by event. */
export type Hooks = { readonly [Event in HookEvent]?: readonly HookMatcher<Event>[] };

export const HOOK_EVENTS = Object.keys({
  PreToolUse: 0,
  PostToolUse: 0,
  PostToolUseFailure: 0,
  PostToolBatch: 0,
  PermissionRequest: 0,
  UserPromptSubmit: 0,
  Stop: 0,
  SubagentStart: 0,
  SubagentStop: 0,
  PreCompact: 0,
  PostCompact: 0,
  SessionStart: 0,
  SessionEnd: 0,
  Notification: 0,
} satisfies Record<HookEvent, 0>) as HookEvent[];

export const matchersOf = (hooks: Hooks | undefined, event: HookEvent): readonly HookMatcher[] =>
  (hooks?.[event] ?? []) as readonly HookMatcher[];
