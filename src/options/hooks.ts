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

/** A change of model, as hooks see it. */
export interface HookModelSwitch {
  /** The model until now. */
  from_model: string;
  /** The model from now on. */
  to_model: string;
  /** The name that was asked for, which may be an alias. */
  requested_model: string | null;
  /** The size of the conversation. */
  context_tokens: number;
  /** Whether the old model still has it cached. */
  prompt_cache_warm: boolean;
  /** How long the cache lasts. */
  cache_ttl: '5m' | '1h';
  /** What it costs to cache it for the new model. */
  estimated_cache_write_usd: number;
  /** Where that price comes from. */
  pricing: 'configured' | 'catalog' | 'default';
}

/** The CLI's name for the error that has ended a turn. */
export type StopFailureKind =
  | ('authentication_failed' | 'oauth_org_not_allowed' | 'verification_required' | 'cloud_credential_error')
  | ('account_on_hold' | 'billing_error' | 'rate_limit' | 'overloaded' | 'server_error')
  | ('invalid_request' | 'model_not_found' | 'max_output_tokens' | 'unknown');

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
  SubagentStop: {
    agent_id: string;
    agent_type: string;
    agent_transcript_path: string;
    stop_hook_active: boolean;
    last_assistant_message?: string;
  };
  /** Before the history is summarised. */
  PreCompact: { trigger: 'manual' | 'auto'; custom_instructions: string | null };
  /** After the history is summarised. */
  PostCompact: { trigger: 'manual' | 'auto'; compact_summary: string };
  /** After `/clear` or a summary, never when a process starts. It needs the matcher `clear` or `compact`. */
  SessionStart: { source: 'clear' | 'compact' };
  /** On `/clear`, never when a process ends. It needs the matcher `clear`. */
  SessionEnd: { reason: 'clear' };
  /** When the CLI would notify its user. */
  Notification: { message: string; notification_type: string; title?: string };
  /** When auto mode has refused a call. */
  PermissionDenied: HookToolCall & { reason: string };
  /** Before a `/command` becomes a prompt. */
  UserPromptExpansion: {
    expansion_type: 'slash_command' | 'mcp_prompt';
    command_name: string;
    command_args: string;
    prompt: string;
  };
  /** Before a shell command that stands in a skill or a `/command` runs. */
  PreSkillShellCommand: HookToolCall & {
    tool_input: { command: string };
    command_name: string;
    invoked_by: 'user' | 'claude' | 'other';
  };
  /** When an error of the API has ended the turn. */
  StopFailure: { error: StopFailureKind; error_details?: string; last_assistant_message?: string };
  /** When a turn is interrupted. */
  Interrupt: { source: 'user' | 'session' | 'system'; reason: 'stop' | 'permission_denied' | 'rewind' | 'other' };
  /** As the text of a reply is shown. */
  MessageDisplay: { turn_id: string; message_id: string; index: number; final: boolean; delta: string };
  /** Before the model is changed. */
  PreModelSwitch: HookModelSwitch & { source: 'command' | 'picker' | 'sdk' };
  /** After the model is changed. */
  PostModelSwitch: HookModelSwitch & { source: 'command' | 'picker' | 'sdk' | 'auto' | 'resume' };
  /** When an item is added to the task list. */
  TaskCreated: { task_id: string; task_subject: string; task_description?: string };
  /** When an item of the task list is marked as done. */
  TaskCompleted: { task_id: string; task_subject: string; task_description?: string };
  /** When a member of an agent team has run out of work. */
  TeammateIdle: { teammate_name: string; team_name: string };
  /** When an MCP server asks the user for something. */
  Elicitation: { mcp_server_name: string; message: string; url?: string; requested_schema?: Record<string, unknown> };
  /** Before the answer goes back to that server. */
  ElicitationResult: {
    mcp_server_name: string;
    action: 'accept' | 'decline' | 'cancel';
    content?: Record<string, unknown>;
  };
  /** When a CLAUDE.md or a file of rules is loaded. */
  InstructionsLoaded: {
    file_path: string;
    memory_type: 'User' | 'Project' | 'Local' | 'Managed';
    load_reason: 'session_start' | 'nested_traversal' | 'path_glob_match' | 'include' | 'compact';
  };
  /** When a loaded file of settings or skills changes. */
  ConfigChange: {
    source: 'user_settings' | 'project_settings' | 'local_settings' | 'policy_settings' | 'skills';
    file_path?: string;
  };
  /** When a folder is added to the working folders. */
  DirectoryAdded: { directory: string; source: 'slash_command' | 'register_repo_root' };
  /** In place of git, when a tool needs a worktree. It answers with `hookSpecificOutput.worktreePath`. */
  WorktreeCreate: { name: string };
  /** When such a worktree is to be removed. */
  WorktreeRemove: { worktree_path: string };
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
  /** `block` drops a prompt, or in `Stop` makes the model go on. */
  decision?: 'approve' | 'block';
  /** Why it is blocked. */
  reason?: string;
  /** A note for the user. */
  systemMessage?: string;
  /** Keeps the hook's output out of the transcript. */
  suppressOutput?: boolean;
  /** Says that the hook goes on by itself. To the CLI it is the same as `{}`. */
  async?: true;
  /** What only some events take. `hookEventName` is filled in. */
  hookSpecificOutput?: {
    hookEventName?: HookEvent | 'Setup' | 'CwdChanged' | 'FileChanged';
    permissionDecision?: 'allow' | 'deny' | 'ask' | 'defer';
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
  PermissionDenied: 0,
  UserPromptExpansion: 0,
  PreSkillShellCommand: 0,
  StopFailure: 0,
  Interrupt: 0,
  MessageDisplay: 0,
  PreModelSwitch: 0,
  PostModelSwitch: 0,
  TaskCreated: 0,
  TaskCompleted: 0,
  TeammateIdle: 0,
  Elicitation: 0,
  ElicitationResult: 0,
  InstructionsLoaded: 0,
  ConfigChange: 0,
  DirectoryAdded: 0,
  WorktreeCreate: 0,
  WorktreeRemove: 0,
} satisfies Record<HookEvent, 0>) as HookEvent[];

export const matchersOf = (hooks: Hooks | undefined, event: HookEvent): readonly HookMatcher[] =>
  (hooks?.[event] ?? []) as readonly HookMatcher[];

/** The hooks of all of these, in their order. A matcher that is given twice counts once. */
export function mergeHooks(...all: readonly (Hooks | undefined)[]): Hooks {
  const events = all.flatMap((hooks) => Object.keys(hooks ?? {}) as HookEvent[]);
  return Object.fromEntries(
    events.map((event) => [event, [...new Set(all.flatMap((hooks) => matchersOf(hooks, event)))]]),
  );
}
