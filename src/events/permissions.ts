import type { Awaitable } from './awaitable.js';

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
export interface PermissionRequest {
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
}

/** A permission request is no longer pending. */
export interface PermissionSettledEvent {
  type: 'permission_settled';
  /** The id of the request. */
  id: string;
  /** `withdrawn` means that the turn ended before an answer came. */
  outcome: 'allowed' | 'denied' | 'withdrawn';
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
