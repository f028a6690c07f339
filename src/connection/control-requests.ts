// The control requests that the host makes. A reply's fields are optional where a release of the CLI may lack them.
import type { Observable } from 'rxjs';
import type { PermissionMode } from '../events/permissions.js';
import type { Settings } from '../options/settings.js';
import type { Catalog, Rates } from './forecast.js';
import type { KnownCommand } from './user-message.js';

/** What `rewindFiles` did, or would do. */
export interface Rewind {
  /** Whether there is a checkpoint for that prompt. */
  readonly canRewind: boolean;
  /** Why not. */
  readonly error?: string;
  /** The files that would change. Only a dry run has this and the next two. */
  readonly filesChanged?: readonly string[];
  /** How many lines the rewind would add to those files. */
  readonly insertions?: number;
  /** How many lines it would remove from them. */
  readonly deletions?: number;
}

/** How full the context window is. */
export interface ContextUsage {
  /** What takes up the room. */
  readonly categories: readonly { readonly name: string; readonly tokens: number }[];
  /** Tokens in use. */
  readonly totalTokens: number;
  /** The size of the window. */
  readonly maxTokens: number;
  /** From 0 to 100. */
  readonly percentage: number;
}

/** How one MCP server is doing. */
export interface McpServerStatus {
  /** Its key in `mcpServers`, or in the settings. */
  readonly name: string;
  /** Such as `connected`, `pending`, `failed` or `disabled`. */
  readonly status: string;
  /** Why it failed. */
  readonly error?: string;
}

export interface Account {
  readonly subscriptionType?: string;
  readonly tokenSource?: string;
}

export interface ListedServer extends McpServerStatus {
  /** `dynamic` is a server of `mcpServers` or `mcpConfig`. */
  readonly source?: string;
  readonly tools?: readonly { readonly name: string }[];
}

interface InitializeReply extends Catalog {
  /** Set when the CLI goes on by itself, with a call that was deferred. */
  readonly resumes_deferred_tool?: boolean;
  readonly claude_code_version?: string;
  readonly account?: Account;
  readonly commands?: readonly KnownCommand[];
  readonly available_output_styles?: readonly string[];
  readonly hooks_applied?: boolean;
  readonly settings_applied?: boolean;
  readonly mcp_servers_applied?: boolean;
}

interface SettingsReply {
  readonly applied?: { readonly model?: string; readonly effort?: string | null };
  readonly effective?: Rates & {
    readonly env?: NodeJS.ProcessEnv;
    readonly enabledPlugins?: Settings;
    readonly disableAllHooks?: boolean;
  };
  readonly sources?: readonly { readonly source: string; readonly settings?: Settings }[];
  readonly errors?: readonly { readonly path?: string; readonly message: string }[];
}

interface RulesReply {
  readonly state?: {
    readonly rules?: readonly { readonly behavior: string; readonly rule: string }[];
    readonly workspaceDirectories?: readonly { readonly path: string }[];
  };
}

interface PluginsReply {
  readonly plugins?: readonly { readonly path: string; readonly source?: string }[];
  readonly error_count?: number;
}

/** A refusal is a reply too. */
interface RewindReply {
  readonly rewound: boolean;
  readonly error?: string;
  readonly precedingAssistantUuid?: string | null;
}

/** By subtype: a function from the request's fields to its reply. */
interface ControlRequests {
  initialize(fields: Readonly<Record<string, unknown>>): InitializeReply;
  claim_session(fields: { cwd: string }): object;
  interrupt(fields: { cancel_queued: boolean }): object;
  stop_task(fields: { task_id: string }): object;
  get_task_output(fields: { task_id: string }): { output?: unknown };
  get_usage(fields: { skip_behaviors: true }): { session?: { total_cost_usd?: unknown } };
  get_session_cost(): { text?: unknown };
  get_context_usage(fields: { detail: 'summary' }): ContextUsage & { model?: string };
  get_settings(): SettingsReply;
  get_hooks_listing(): { hooks?: { event: string }[] };
  list_permission_rules(): RulesReply;
  reload_plugins(): PluginsReply;
  reload_skills(): { skills?: readonly KnownCommand[] };
  reload_output_styles(): object;
  set_model(fields: { model: string }): object;
  set_permission_mode(fields: { mode: PermissionMode | undefined }): object;
  apply_flag_settings(fields: { settings: Settings }): object;
  rewind_files(fields: { user_message_id: string; dry_run: boolean }): Rewind;
  rewind_conversation(fields: { target_message_uuid: string; last_seen_user_message_uuid: string }): RewindReply;
  mcp_status(): { mcpServers: readonly ListedServer[] };
  mcp_set_servers(fields: { servers: object }): object;
  mcp_reconnect(fields: { serverName: string }): object;
  mcp_message(fields: { server_name: string; message: object }): object;
}

export type RequestName = keyof ControlRequests;
export type FieldsOf<Name extends RequestName> = Parameters<ControlRequests[Name]>;
export type ReplyTo<Name extends RequestName> = ReturnType<ControlRequests[Name]>;

/** Sends a control request on each subscription, and emits its reply. */
export type Request = <Name extends RequestName>(name: Name, ...fields: FieldsOf<Name>) => Observable<ReplyTo<Name>>;
