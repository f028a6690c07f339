import { defer, firstValueFrom, lastValueFrom, Observable, switchMap } from 'rxjs';
import { invalidOptions, type ClaudeError } from '../errors/claude-error.js';
import type { PermissionMode } from '../events/permissions.js';
import { gateMode } from '../options/bypass-gate.js';
import { stepsToServers, type McpServers } from '../options/mcp-server.js';
import type { Effort, Options } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import { checkListedTools$, type McpStatusReply } from '../connection/check-listed-tools.js';
import { awaitMcpServers$ } from '../connection/check-set-up.js';
import { isInHostCode } from '../connection/host-code.js';
import type { Thread } from './thread.js';

/** What `rewindFiles` did, or would do. */
export interface Rewind {
  /** Whether there is a checkpoint for that prompt. */
  readonly canRewind: boolean;
  /** Why not. */
  readonly error?: string;
  /** The files that would change. Only a dry run has this and the next two. */
  readonly filesChanged?: readonly string[];
  /** Lines that would come back. */
  readonly insertions?: number;
  /** Lines that would go. */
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
  /** Its name. */
  readonly name: string;
  /** Such as `connected`, `pending`, `failed` or `disabled`. */
  readonly status: string;
  /** Why it failed. */
  readonly error?: string;
}

/** The CLI's controls. A change also holds for the session's later processes. A refusal is `command_failed`. */
export interface SessionControls {
  /** Switches the model. On a live process the CLI checks a full id with one small request, which passes no gate. */
  setModel(model: string): Promise<void>;
  /** Switches the permission mode. */
  setPermissionMode(mode: PermissionMode): Promise<void>;
  /** Changes how hard the model tries. */
  setEffort(effort: Effort): Promise<void>;
  /** Replaces the servers of the `mcpServers` option. */
  setMcpServers(servers: McpServers): Promise<void>;
  /** Puts edited files back as they were before a prompt. It needs `enableFileCheckpointing`. */
  rewindFiles(promptId: string, options?: { readonly dryRun?: boolean }): Promise<Rewind>;
  /** How full the context window is. It makes no request. */
  contextUsage(): Promise<ContextUsage>;
  /** How the MCP servers are doing. */
  mcpStatus(): Promise<McpServerStatus[]>;
  /** Connects to an MCP server again. */
  reconnectMcpServer(name: string): Promise<void>;
  /** Stops a background task, by the `task_id` of its frames. */
  stopTask(taskId: string): Promise<void>;
}

/** `uuidOf` gives a prompt's id on the wire, and `loaded$` emits once the session knows whether it has a history. */
export function createControls(
  thread: Thread,
  loaded$: Observable<unknown>,
  uuidOf: (promptId: string) => string,
): SessionControls {
  function request<Reply>(subtype: string, fields?: object): Promise<Reply> {
    const isNested = isInHostCode();
    return firstValueFrom(
      loaded$.pipe(
        switchMap(() => {
          if (thread.isClosed) throw thread.error as ClaudeError;
          return thread.lease.use$(isNested);
        }),
        switchMap((connection) => connection.request<Reply>(subtype, fields)),
      ),
    );
  }

  /** With no process running, the next one is simply started with the change. */
  async function change(changes: Options, tell: () => Promise<unknown>): Promise<void> {
    const { sealed, hostTools } = thread.bookmark.options;
    if (sealed) throw invalidOptions('The set-up of a sealed session is fixed.');
    resolveOptions({ hostTools }, changes, 'session');
    gateMode('setPermissionMode', changes.permissionMode);
    // Bypass is for the CLI to grant, and only to a process that was started with leave for it.
    if (
      thread.lease.connection ||
      thread.hasTurns ||
      thread.isClosed ||
      changes.permissionMode === 'bypassPermissions'
    ) {
      await tell();
    }
    thread.bookmark.change(changes);
  }

  function moveServers(from: Options, mcpServers: McpServers = {}): Promise<unknown> {
    thread.lease.connection?.servers.use({ ...from, mcpServers });
    return Promise.all(stepsToServers(from, mcpServers).map((servers) => request('mcp_set_servers', { servers })));
  }

  async function replaceServers(mcpServers: McpServers): Promise<void> {
    const { options } = thread.bookmark;
    await moveServers(options, mcpServers);
    const status$ = defer(() => request<McpStatusReply>('mcp_status'));
    try {
      await lastValueFrom(
        awaitMcpServers$(<Reply>(subtype: string) => defer(() => request<Reply>(subtype)), { mcpServers }, []),
      );
      await lastValueFrom(checkListedTools$({ mcpServers }, status$), { defaultValue: undefined });
    } catch (error) {
      await moveServers({ ...options, mcpServers }, options.mcpServers);
      throw error;
    }
  }

  return {
    setModel: (model) => change({ model }, () => request('set_model', { model })),
    setPermissionMode: (mode) => change({ permissionMode: mode }, () => request('set_permission_mode', { mode })),
    setEffort: (effort) =>
      change({ effort }, () => request('apply_flag_settings', { settings: { effortLevel: effort } })),
    setMcpServers: (servers) => change({ mcpServers: servers }, () => replaceServers(servers)),
    rewindFiles: (promptId, { dryRun = false } = {}) =>
      request('rewind_files', { user_message_id: uuidOf(promptId), dry_run: dryRun }),
    contextUsage: () => request('get_context_usage', { detail: 'summary' }),
    async mcpStatus() {
      const { mcpServers } = await request<{ mcpServers: McpServerStatus[] }>('mcp_status');
      // The reply also holds each server's config, with its secrets.
      return mcpServers.map(({ name, status, error }) => ({ name, status, ...(error !== undefined && { error }) }));
    },
    reconnectMcpServer: async (serverName) => void (await request('mcp_reconnect', { serverName })),
    stopTask: async (task_id) => void (thread.lease.connection && (await request('stop_task', { task_id }))),
  };
}
