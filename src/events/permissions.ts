import type { Awaitable } from './awaitable.js';
import type { RunEvent } from './run-event.js';

/** How the CLI decides which tool calls to ask about. */
export type PermissionMode = 'default' | 'acceptEdits' | 'plan' | 'dontAsk' | 'auto' | 'bypassPermissions';

/** A change to the CLI's permissions. Any `destination` but `session` and `cliArg` writes a settings file. */
export type PermissionUpdate = {
  destination: 'session' | 'cliArg' | 'userSettings' | 'projectSettings' | 'localSettings';
} & (
  | {
      type: 'addRules' | 'replaceRules' | 'removeRules';
      rules: { toolName: string; ruleContent?: string }[];
      behavior: 'allow' | 'deny' | 'ask';
    }
  | { type: 'setMode'; mode: PermissionMode }
  | { type: 'addDirectories' | 'removeDirectories'; directories: string[] }
);

/** The CLI asks whether a tool call may run. */
export interface PermissionRequest extends RunEvent {
  type: 'permission_request';
  /** What `Session.respond` takes. */
  id: string;
  /** The tool, such as `Bash`. */
  toolName: string;
  /** The call's arguments. */
  input: Record<string, unknown>;
  /** The id of the call's `tool_use` block. */
  toolUseId: string;
  /** Rules that the CLI offers so as not to ask again. See {@link allowForSession}. */
  suggestions?: PermissionUpdate[];
  /** The path outside the working folders that caused the question. */
  blockedPath?: string;
  /** Why the CLI asks. */
  reason?: string;
  /** The question as the CLI would word it. */
  title?: string;
  /** A short name for the action. */
  displayName?: string;
  /** A line about this call. */
  description?: string;
  /** Set when a subagent asks. */
  agentId?: string;
  /** Set when "always allow" must not be offered. */
  suppressAlwaysAllowRule?: boolean;
  /** Set when a bare yes or no will not do, and a person must see the request. */
  requiresUserInteraction?: boolean;
  /** Set when `onPermission` is a function or `'deny'`, so that the request does not wait for `respond`. */
  automatic?: boolean;
}

/**
 * Who settled a permission request: a `policy` (`onPermission` or `handlePermissions`), a caller of `respond`, the end
 * of `holdMs`, the `default` denial when nobody was there, or a `stop`. `rule` is a call that nobody was asked about,
 * since a rule, the mode or a hook decided it.
 */
export type DecidedBy = 'policy' | 'respond' | 'timeout' | 'default' | 'stop' | 'rule';

/** A permission request is no longer pending. */
export interface PermissionSettledEvent extends RunEvent {
  type: 'permission_settled';
  /** The id of the request. */
  id: string;
  /** `withdrawn` means that the turn ended before an answer came. */
  outcome: 'allowed' | 'denied' | 'withdrawn';
  /** Who decided. This and the fields below are missing from recordings of 0.1.0. */
  by?: DecidedBy;
  /** When, in epoch milliseconds. */
  at?: number;
  /** The tool. */
  toolName?: string;
  /** The id of the call's `tool_use` block. */
  toolUseId?: string;
  /** The arguments that ran, or that were refused. */
  input?: Record<string, unknown>;
}

/** An answer to a permission request, made by {@link allow}, {@link deny} or {@link answer}. */
export type PermissionDecision =
  | { behavior: 'allow'; updatedInput?: Record<string, unknown>; updatedPermissions?: PermissionUpdate[] }
  | { behavior: 'deny'; message: string; interrupt?: boolean };

/** Decides one permission request. Throwing, or ending with no decision, denies it. */
export type PermissionPolicy = (request: PermissionRequest) => Awaitable<PermissionDecision>;

/** One clarifying question from the model. */
export interface Question {
  /** The question, which is also its key in the answers. */
  question: string;
  /** A label of a word or two. */
  header: string;
  /** The choices offered. Free text is an answer too. */
  options: { label: string; description: string }[];
  /** Whether several may be chosen. */
  multiSelect: boolean;
}

/** A request in which the model asks the user something. */
export interface QuestionRequest extends PermissionRequest {
  toolName: 'AskUserQuestion';
  input: { questions: Question[] };
}

/** A request in which the model wants its plan approved, to leave plan mode. */
export interface PlanRequest extends PermissionRequest {
  toolName: 'ExitPlanMode';
  input: { plan?: string; planFilePath?: string };
}
