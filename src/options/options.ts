import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Budget } from '../budget/budget.js';
import type { BackoffOptions } from '../errors/backoff.js';
import type { SessionStore } from '../disk/session-store.js';
import type { ElicitationHandler } from '../events/elicitation.js';
import type { PermissionMode, PermissionPolicy } from '../events/permissions.js';
import type { Command, Spawn } from '../process/spawn.js';
import type { HostTool } from './define-tool.js';
import type { Hooks } from './hooks.js';
import type { McpServers } from './mcp-server.js';
import type { JsonSchema } from './schema.js';
import type { Tracer } from './tracer.js';

/** How hard the model tries. */
export type Effort = 'low' | 'medium' | 'high' | 'xhigh' | 'max';

/** A subagent that the model can start. */
export interface AgentDefinition {
  /** Tells the model when to use it. */
  readonly description: string;
  /** Its system prompt. */
  readonly prompt: string;
  /** The names of the tools that it has. Default: all. */
  readonly tools?: readonly string[];
  /** The names of the tools that it lacks. */
  readonly disallowedTools?: readonly string[];
  /** Its model. Default: the main agent's. */
  readonly model?: string;
  /** Skills loaded into its context. */
  readonly skills?: readonly string[];
  /** The most requests that it may make. */
  readonly maxTurns?: number;
  /** Whether it always runs in the background. */
  readonly background?: boolean;
  /** How hard it tries. */
  readonly effort?: Effort | number;
  /** Its permission mode. */
  readonly permissionMode?: PermissionMode;
}

/** The options that a client, a query and a session all take. The nearer value wins, but a guard only tightens. */
export interface SharedOptions {
  // The model

  /** An alias such as `sonnet`, or a full id, which pins it. Default: the CLI's. */
  readonly model?: string | undefined;
  /** What to switch to when the model is overloaded. */
  readonly fallbackModel?: string | readonly string[] | undefined;
  /** How hard the model tries. */
  readonly effort?: Effort | undefined;
  /** Whether, and how much, the model thinks first. A model may ignore it. */
  readonly thinking?:
    | {
        readonly type: 'adaptive' | 'enabled' | 'disabled';
        /** For `enabled`: the most tokens that it may think for. */
        readonly budgetTokens?: number;
        /** Whether thinking blocks hold a summary, or no text. */
        readonly display?: 'summarized' | 'omitted';
      }
    | undefined;
  /** Tells the model how many tokens it has for the task, so that it paces itself. It enforces nothing. */
  readonly taskBudget?: { readonly total: number } | undefined;
  /** Replaces the steps that the model is told to follow in plan mode. */
  readonly planModeInstructions?: string | undefined;
  /** Replaces Claude Code's system prompt, on a resume too. */
  readonly systemPrompt?: string | undefined;
  /** Is added to the system prompt. */
  readonly appendSystemPrompt?: string | undefined;
  /** Keeps this machine's details out of the system prompt, so that it caches across machines. */
  readonly excludeDynamicSections?: boolean | undefined;
  /** The longest reply, in tokens. The CLI lowers it to the model's own limit. */
  readonly maxOutputTokens?: number | undefined;
  /** JSON to merge into each API request, such as `{ top_k: 3 }`. */
  readonly extraBody?: Readonly<Record<string, unknown>> | undefined;
  /** Beta headers for the API. */
  readonly betas?: readonly string[] | undefined;
  /** The context size, in tokens, at which the history is summarised. */
  readonly autoCompact?: 'auto' | number | undefined;
  /** Lets `@path` in a prompt read that file, with no approval, and `/command` run. Default `false`. */
  readonly expandPrompt?: boolean | undefined;

  // Tools and permissions

  /** The built-in tools that exist. `[]` is none. */
  readonly tools?: readonly string[] | 'default' | undefined;
  /** Sends the model's calls of one tool to another, as in `{ Bash: 'mcp__host__shell' }`. */
  readonly toolAliases?: Readonly<Record<string, string>> | undefined;
  /** The format in which the model writes previews for the choices of its questions. */
  readonly toolConfig?: { readonly askUserQuestion?: { readonly previewFormat?: 'markdown' | 'html' } } | undefined;
  /** Rules for calls that need no approval. Naming a tool that reaches beyond the run, such as `CronCreate`, turns it on. */
  readonly allowedTools?: readonly string[] | undefined;
  /** Rules for calls that are refused. A bare name removes the tool. They accumulate. */
  readonly disallowedTools?: readonly string[] | undefined;
  /** Default `default`. `bypassPermissions` also needs `RXCLAUDE_ALLOW_BYPASS=1` in the host's environment. */
  readonly permissionMode?: PermissionMode | undefined;
  /** Lets a session switch to `bypassPermissions` later. It needs `RXCLAUDE_ALLOW_BYPASS=1`. */
  readonly allowDangerouslySkipPermissions?: boolean | undefined;
  /** In `auto` mode, asks about a call that the CLI's own check cannot reach, where it would refuse it. */
  readonly askWhenAutoModeCannotCheck?: boolean | undefined;
  /**
   * What happens to a call that needs approval. `deny` refuses it unless `handlePermissions` claims it, `hold` keeps
   * it pending, and a policy decides it alone. Default `deny`, and `hold` in a session.
   */
  readonly onPermission?: 'deny' | 'hold' | PermissionPolicy | undefined;
  /** Answers an MCP server that asks the user for input. Default: a session holds it for `respond`, and a run declines. */
  readonly onElicitation?: ElicitationHandler | undefined;
  /** How long a request is held before it is denied. Default 600,000. */
  readonly holdMs?: number | undefined;
  /** Asks about every call, also the reads and the allowed ones that the CLI would run unasked. */
  readonly askAlways?: boolean | undefined;
  /** Tools made by `defineTool`, which run in this process. */
  readonly hostTools?: readonly HostTool[] | undefined;
  /** How many tool calls a turn may run. Later ones are refused, and the model is told to answer. */
  readonly maxToolCalls?: number | undefined;
  /** Callbacks for the CLI's hook events. They accumulate. */
  readonly hooks?: Hooks | undefined;
  /** Claude as a plain model: no built-in tools, settings, transcript or inherited key. It cannot be loosened. */
  readonly sealed?: boolean | undefined;
  /**
   * The CLI's `sandbox` setting, which confines Bash. Here `enabled` and `failIfUnavailable` are `true` by default, and
   * `allowUnsandboxedCommands` is `false`.
   */
  readonly sandbox?: Readonly<Record<string, unknown>> | undefined;
  /** How long a Bash command may take, unless the model asks for longer. */
  readonly bashTimeoutMs?: number | undefined;
  /** The longest that the model may ask for. */
  readonly bashMaxTimeoutMs?: number | undefined;
  /** `false` takes running in the background away from the tools. */
  readonly backgroundTasks?: boolean | undefined;
  /** Spares what Bash left running with `&`, `nohup` or `setsid`, which otherwise ends with the CLI's process. */
  readonly keepDaemons?: boolean | undefined;
  /** Keeps copies of edited files, for `Session.rewindFiles`. */
  readonly enableFileCheckpointing?: boolean | undefined;

  // Limits

  /** Caps on spending, asked before each request. They accumulate. */
  readonly budget?: Budget | readonly Budget[] | undefined;
  /** The CLI's own cap for one process. It discards the answer that crosses it, so prefer `budget`. */
  readonly maxBudgetUsd?: number | undefined;
  /** The most requests for one prompt. */
  readonly maxTurns?: number | undefined;
  /** Continues the conversation after a failure that may pass. Default: no retry. */
  readonly retry?: BackoffOptions | undefined;
  /** How often the CLI itself repeats a failed request. Default 5. */
  readonly apiRetries?: number | undefined;
  /** Stops the run or closes the session, with `aborted`. They accumulate. */
  readonly signal?: AbortSignal | readonly AbortSignal[] | undefined;
  /** The time limit for a run from its subscription, for a subcommand, or for each turn of a session. */
  readonly timeoutMs?: number | undefined;
  /** How long a model, also a subagent's, may be silent while it is awaited. Default 600,000. */
  readonly stallMs?: number | undefined;
  /** How long a turn waits for background commands alone, before it stops them. Default 600,000. */
  readonly taskWaitMs?: number | undefined;

  // What is loaded

  /** Which settings load. Default `['user']`: a repository's hooks, servers and CLAUDE.md need `project`. */
  readonly settingSources?: readonly ('user' | 'project' | 'local')[] | undefined;
  /** Settings that outrank the loaded ones, or the path of a JSON file on the host that holds them. They merge. */
  readonly settings?: Readonly<Record<string, unknown>> | string | undefined;
  /** The checkout whose project settings, servers and skills load in place of the working folder's. */
  readonly projectConfigRoot?: string | undefined;
  /** Loads no settings, memory or MCP server but those given here, and leaves the sign-in alone. */
  readonly hermetic?: boolean | undefined;
  /** Lets the conversations of one working folder share the CLI's memory. Default `false`. */
  readonly autoMemory?: boolean | undefined;
  /** Drops CLAUDE.md, memory, plugins, the hooks of settings, and MCP servers. */
  readonly safeMode?: boolean | undefined;
  /** Drops the tools that run code, and settings files. */
  readonly restricted?: boolean | undefined;
  /**
   * MCP servers by name, in this process or another. They travel on stdin, so they may hold secrets. Each must connect,
   * unless it is `optional`.
   */
  readonly mcpServers?: McpServers | undefined;
  /** Paths of MCP config files. */
  readonly mcpConfig?: readonly string[] | undefined;
  /** Ignores every MCP server but those given here. */
  readonly strictMcpConfig?: boolean | undefined;
  /** Subagents by name. */
  readonly agents?: Readonly<Record<string, AgentDefinition>> | undefined;
  /** The agent that the main conversation runs as. */
  readonly agent?: string | undefined;
  /** Plugins for this run, from a folder or the URL of a zip file. Their MCP servers must connect. */
  readonly plugins?:
    | readonly ({ readonly type: 'local'; readonly path: string } | { readonly type: 'url'; readonly url: string })[]
    | undefined;
  /** The only skills that the model has, or `all`. They need no approval. */
  readonly skills?: readonly string[] | 'all' | undefined;
  /** Turns off skills and slash commands. */
  readonly disableSlashCommands?: boolean | undefined;
  /** Gives the model a tool for short messages to the user. */
  readonly brief?: boolean | undefined;
  /** Connects to a running IDE. */
  readonly ide?: boolean | undefined;
  /** Turns Claude in Chrome on or off. */
  readonly chrome?: boolean | undefined;
  /** Files to download first, each as `id:path`. */
  readonly files?: readonly string[] | undefined;

  // Events

  /** Whether `stream_event` frames are emitted. Default `true`; `ask` turns it off. */
  readonly includePartialMessages?: boolean | undefined;
  /** Emits a frame when a hook starts and ends. */
  readonly includeHookEvents?: boolean | undefined;
  /** Emits the text and thinking of subagents. */
  readonly forwardSubagentText?: boolean | undefined;
  /** Emits a suggestion for the next prompt after each turn. */
  readonly promptSuggestions?: boolean | undefined;
  /** Adds a `summary` to the `task_progress` of subagents. Each is a paid request, so it cannot go with `budget`. */
  readonly agentProgressSummaries?: boolean | undefined;
  /** Echoes each prompt as a `user` frame. */
  readonly replayUserMessages?: boolean | undefined;

  // The process

  /** The CLI. Default: `RXCLAUDE_BINARY`, else the npm package, else `PATH`, else the native installer's folder. */
  readonly binary?: string | undefined;
  /** The working folder. Default: the host's. */
  readonly cwd?: string | undefined;
  /** More folders that tools may use. */
  readonly additionalDirectories?: readonly string[] | undefined;
  /** Works in a new git worktree, which a string names. */
  readonly worktree?: boolean | string | undefined;
  /** For `interactive`: opens a tmux session for the worktree. */
  readonly tmux?: boolean | undefined;
  /** Variables to set, or with `undefined` to remove. They merge, and loaded settings cannot replace them. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Which of the host's variables the CLI gets: all, none, or those named. Default `true`. */
  readonly inheritEnv?: boolean | readonly string[] | undefined;
  /** Where the CLI keeps transcripts. It moves the sign-in and the user's settings too. */
  readonly configDir?: string | undefined;
  /** Keeps conversations, and their unfinished work, in place of the CLI's own folder. */
  readonly sessionStore?: SessionStore | undefined;
  /** Whose conversations `suspended()` lists. It is for a client or a copy. Default: the client's `cwd`. */
  readonly name?: string | undefined;
  /** `false` writes no transcript, so the conversation ends with its process. */
  readonly persistSession?: boolean | undefined;
  /** `false` turns off the CLI's telemetry. */
  readonly telemetry?: boolean | undefined;
  /** `false` turns off telemetry, updates and all else that a run does not need. */
  readonly nonessentialTraffic?: boolean | undefined;
  /** `false` keeps the CLI from updating itself. */
  readonly autoUpdate?: boolean | undefined;
  /** Turns on the CLI's debug log, which a string filters. */
  readonly debug?: boolean | string | undefined;
  /** Where the debug log goes. */
  readonly debugFile?: string | undefined;
  /** Is given the CLI's stderr as it comes. */
  readonly stderr?: ((text: string) => void) | undefined;
  /** Is given each command before it starts, with secrets masked. */
  readonly trace?: ((command: Command) => void) | undefined;
  /** The W3C trace context that the CLI's own spans join. A function is called before each turn, in its prompt's async context. */
  readonly traceparent?: string | (() => string | undefined) | undefined;
  /** Follows each run, for a tracing library. `withTracing` of `rxclaude/otel` sets it. */
  readonly tracer?: Tracer | undefined;
  /** More flags, each as `--flag` or `--flag=value`. Never one that an option or the library sets. */
  readonly args?: readonly string[] | undefined;
}

/** The options of one query or duplex run. */
export interface QueryOptions<Output = unknown> extends SharedOptions {
  /** Asks for a value of this shape, which is validated and becomes `Result.output`. */
  readonly schema?: StandardSchemaV1<unknown, Output> | undefined;
  /** The shape as the model is shown it: alone, or beside a `schema` whose library writes no JSON Schema. */
  readonly jsonSchema?: JsonSchema | undefined;
  /** The id of a conversation to take up, or the path of its transcript. */
  readonly resume?: string | undefined;
  /** Takes up the latest conversation of the working folder, or starts one if there is none. */
  readonly continue?: boolean | undefined;
  /** Takes up the conversation that is linked to a pull request. */
  readonly fromPr?: string | undefined;
  /** Goes on under a new id, and leaves the conversation that is taken up as it is. */
  readonly forkSession?: boolean | undefined;
  /** The `uuid` of an `assistant` frame. What follows it is dropped. */
  readonly resumeSessionAt?: string | undefined;
  /** With `resumeSessionAt`: the id of the prompt that is dropped. If more than its turn would go, the run is refused. */
  readonly resumeDropsTurn?: string | undefined;
  /** The id for a new conversation or a fork: a UUID that is not in use. */
  readonly sessionId?: string | undefined;
  /** A name for the conversation. */
  readonly title?: string | undefined;
}

/** The options of a session. */
export interface SessionOptions<Output = unknown> extends Omit<
  QueryOptions<Output>,
  'continue' | 'fromPr' | 'sessionId'
> {
  /** A UUID. That conversation is taken up if it exists, and else created. Default: a new one. */
  readonly id?: string | undefined;
  /** How long a process is kept while it is idle, or only waits for a person. 0 is a process for each turn. Default 300,000. */
  readonly idleMs?: number | undefined;
}

/** A client's own options, and the defaults for its queries and sessions. */
export interface ClientOptions extends SharedOptions, Pick<SessionOptions, 'idleMs'> {
  /** Replaces the child-process source, for a container, SSH or a fake. */
  readonly spawn?: Spawn | undefined;
  /** How many CLI processes may run at once. Further runs queue. Default 16. */
  readonly maxProcesses?: number | undefined;
  /** How many processes to keep started ahead, for new runs and sessions. Default 0. */
  readonly warm?: number | undefined;
  /** The CLI versions that the application has been tested with, both ends included. */
  readonly testedVersions?: { readonly min: string; readonly max: string } | undefined;
}

/** Every option there is, as it stands once a run's own have been laid over the client's. */
export interface Options extends ClientOptions, QueryOptions, SessionOptions {}
