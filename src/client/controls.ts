import { firstValueFrom, forkJoin, lastValueFrom, Observable, switchMap } from 'rxjs';
import { checkListedTools$ } from '../connection/check-listed-tools.js';
import { awaitMcpServers$ } from '../connection/check-set-up.js';
import type { Connection } from '../connection/connection.js';
import type {
  ContextUsage,
  FieldsOf,
  McpServerStatus,
  ReplyTo,
  RequestName,
  Rewind,
} from '../connection/control-requests.js';
import { ClaudeError, invalidOptions } from '../errors/claude-error.js';
import type { PermissionMode } from '../events/permissions.js';
import { gateMode } from '../options/bypass-gate.js';
import { stepsToServers, type McpServers } from '../options/mcp-server.js';
import type { Effort, Options } from '../options/options.js';
import { resolveOptions } from '../options/resolve.js';
import type { TurnMachine } from '../turns/machine.js';
import { isLeaving } from '../turns/process.js';
import { type State } from '../turns/state.js';
import { checkRewind, rewind } from './rewind.js';
import type { SessionView } from './session-view.js';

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
  /**
   * Drops a prompt and all that came after it, the running turn and the queue included. The cost stays. `files` also
   * puts back what the editing tools changed since, and needs `enableFileCheckpointing`. It cannot undo a command.
   */
  rewind(promptId: string, options?: { readonly files?: boolean | undefined }): Promise<void>;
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

interface Controlled {
  readonly machine: TurnMachine;
  readonly view: SessionView;
  /** Emits once the session knows whether it has a history. */
  readonly loaded$: Observable<unknown>;
  /** A prompt's id on the wire. */
  readonly uuidOf: (promptId: string) => string;
  readonly interrupt: () => Promise<void>;
  readonly isClosing: () => boolean;
}

export const closed = (): ClaudeError => new ClaudeError('aborted', 'The session is closed.');

export function createControls({ machine, view, loaded$, uuidOf, interrupt, isClosing }: Controlled): SessionControls {
  let controls = 0;

  /** Emits the connection, and keeps the process until unsubscribed. An exclusive use also keeps turns from starting. */
  const connection$ = (isExclusive: boolean): Observable<Connection> =>
    new Observable((subscriber) => {
      if (isClosing()) throw closed();
      const id = ++controls;
      const isUsable = ({ process, isHeld, phase, closing }: State): boolean =>
        !!closing ||
        (process?.stage === 'ready' && (!isExclusive || (isHeld && phase.name === 'idle' && !process.isBusy)));
      subscriber.add(
        machine.report$.subscribe(
          (report) => report.type === 'controlsRefused' && subscriber.error(machine.errorOf(report.error)),
        ),
      );
      subscriber.add(() => machine.post({ type: 'controlDone', id }));
      machine.post({ type: 'control', control: { id, isExclusive } });
      return machine.until$(isUsable).subscribe(({ closing }) => {
        if (closing || !machine.lease) subscriber.error(closed());
        else subscriber.next(machine.lease.connection);
      });
    });

  const use = <T>(work: (connection: Connection) => Observable<T> | Promise<T>, isExclusive = false): Promise<T> =>
    firstValueFrom(
      loaded$.pipe(
        switchMap(() => connection$(isExclusive)),
        switchMap(work),
      ),
    );

  const request = <Name extends RequestName>(name: Name, ...fields: FieldsOf<Name>): Promise<ReplyTo<Name>> =>
    use((connection) => connection.request(name, ...fields));

  /** With no process running, the next one is simply started with the change. */
  async function change(changes: Options, tell: () => Promise<unknown>): Promise<void> {
    const { sealed, hostTools } = machine.options;
    if (isClosing()) throw closed();
    if (sealed) throw invalidOptions('The set-up of a sealed session is fixed.');
    resolveOptions({ hostTools }, changes, 'session');
    gateMode('setPermissionMode', changes.permissionMode);
    // Bypass is for the CLI to grant, and only to a process that was started with leave for it.
    const { process } = machine.state;
    if ((process && !process.isRetired && !isLeaving(process)) || changes.permissionMode === 'bypassPermissions')
      await tell();
    machine.post({ type: 'change', changes });
    view.showInfo({ model: changes.model, permissionMode: changes.permissionMode });
  }

  async function replaceServers(mcpServers: McpServers, connection: Connection): Promise<void> {
    const { options } = machine;
    const move = (from: Options, to: McpServers = {}): Promise<unknown> => {
      connection.servers.use({ ...from, mcpServers: to });
      const steps = stepsToServers(from, to).map((servers) => connection.request('mcp_set_servers', { servers }));
      return lastValueFrom(forkJoin(steps));
    };
    await move(options, mcpServers);
    try {
      await lastValueFrom(awaitMcpServers$(connection.request, { mcpServers }, []));
      const status$ = connection.request('mcp_status');
      await lastValueFrom(checkListedTools$({ mcpServers }, status$), { defaultValue: undefined });
      const status = await lastValueFrom(status$);
      view.showInfo({ mcpServers: status.mcpServers.map(({ name, status }) => ({ name, status })) });
    } catch (error) {
      await move({ ...options, mcpServers }, options.mcpServers);
      throw error;
    }
  }

  return {
    setModel: (model) => change({ model }, () => request('set_model', { model })),
    setPermissionMode: (mode) => change({ permissionMode: mode }, () => request('set_permission_mode', { mode })),
    setEffort: (effort) =>
      change({ effort }, () =>
        request('apply_flag_settings', { settings: { effortLevel: effort, env: { CLAUDE_CODE_EFFORT_LEVEL: '' } } }),
      ),
    setMcpServers: (servers) =>
      change({ mcpServers: servers }, () => use((connection) => replaceServers(servers, connection))),
    rewind: (promptId, { files = false } = {}) =>
      firstValueFrom(
        loaded$.pipe(
          // This starts at once, so that a prompt which is submitted after it waits for it.
          switchMap(async () => {
            checkRewind(machine, view, promptId, files);
            await Promise.all([
              use((connection) => rewind(machine, view, connection, promptId, files), true),
              interrupt(),
            ]);
          }),
        ),
      ),
    rewindFiles: (promptId, { dryRun = false } = {}) =>
      request('rewind_files', { user_message_id: uuidOf(promptId), dry_run: dryRun }),
    contextUsage: () => request('get_context_usage', { detail: 'summary' }),
    async mcpStatus() {
      const { mcpServers } = await request('mcp_status');
      // The reply also holds each server's config, with its secrets.
      return mcpServers.map(({ name, status, error }) => ({ name, status, ...(error !== undefined && { error }) }));
    },
    async reconnectMcpServer(serverName) {
      await request('mcp_reconnect', { serverName });
    },
    async stopTask(task_id) {
      if (machine.state.process) await request('stop_task', { task_id });
    },
  };
}
