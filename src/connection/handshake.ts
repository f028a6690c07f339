import { compare, validate } from 'compare-versions';
import { catchError, concat, EMPTY, ignoreElements, of, switchMap, tap, type Observable } from 'rxjs';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { Options } from '../options/options.js';
import { settingsOf } from '../options/settings.js';
import type { StreamingLaunch } from '../options/streaming-launch.js';
import { checkListedTools$ } from './check-listed-tools.js';
import { awaitMcpServers$, checkDirectories$, checkPlugins$, checkSettings, serversInFiles } from './check-set-up.js';
import type { ReplyTo, Request } from './control-requests.js';
import { hasCommand, isCalled } from './user-message.js';

/** The oldest release of the CLI that has all that the protocol needs. */
const MIN_CLI_VERSION = '2.1.327';

type InitializeReply = ReplyTo<'initialize'>;

export const tooOld = (found = 'This one'): ClaudeError =>
  new ClaudeError(
    'version',
    `rxclaude needs Claude Code ${MIN_CLI_VERSION} or later. ${found} is older. Update it with \`claude update\` or npm.`,
  );

/** An old CLI ignores what it does not know, the literal prompt and the go-ahead among it, so no prompt may reach one. */
function checkHandshake({ claude_code_version: version, hooks_applied, settings_applied }: InitializeReply): void {
  if (!version || !validate(version) || compare(version, MIN_CLI_VERSION, '<')) throw tooOld(version);
  if (hooks_applied === false) throw new ClaudeError('protocol', 'Claude Code did not take the hooks of the go-ahead.');
  if (settings_applied === false)
    throw invalidOptions('Claude Code did not take "settings". Check the type of each key.');
}

function checkNames({ agents, available_output_styles: styles }: InitializeReply, options: Options): void {
  const { agent: agentSetting, outputStyle } = settingsOf(options.settings) as Record<string, string | undefined>;
  const { agent = agentSetting, agents: given = {} } = options;
  if (outputStyle && styles?.some((style) => isCalled(style.toLowerCase(), outputStyle.toLowerCase())) === false)
    throw invalidOptions(`There is no output style "${outputStyle}". The styles are ${styles.join(', ')}.`);
  const names = agents?.map(({ name }) => name);
  const dropped = Object.keys(given).find((name) => names?.includes(name) === false);
  if (dropped) throw invalidOptions(`Claude Code would ignore the agent "${dropped}". Check the type of each field.`);
  if (agent && names?.some((name) => isCalled(name, agent)) === false) {
    throw invalidOptions(`There is no agent "${agent}". The agents are ${names.join(', ')}.`);
  }
}

/** The list of commands lacks the skills that only the model may call, so the CLI is asked about a name that is not in it. */
function checkSkills$(request: Request, { commands }: InitializeReply, options: Options): Observable<unknown> {
  // A run that turns skills off may still have its client's agents.
  const agents = options.disableSlashCommands || options.safeMode ? [] : Object.values(options.agents ?? {});
  const named = [options, ...agents].flatMap(({ skills = [] }) => (skills === 'all' ? [] : skills));
  const unlisted = commands ? named.filter((skill) => !hasCommand(commands, skill)) : [];
  if (unlisted.length === 0) return EMPTY;
  return request('reload_skills').pipe(
    tap(({ skills: known = [] }) => {
      const unknown = unlisted.find((skill) => !hasCommand(known, skill));
      if (unknown) throw invalidOptions(`There is no skill "${unknown}". A project's skills need "settingSources".`);
    }),
  );
}

/** Each check costs a round trip, so it is made only where an option calls for it. */
function checkSetUp$(
  request: Request,
  reply: InitializeReply,
  launch: StreamingLaunch,
  options: Options,
): Observable<unknown> {
  const { settings, sandbox, plugins = [], additionalDirectories = [], mcpServers, mcpConfig } = options;
  const sent = reply.mcp_servers_applied && !options.safeMode ? Object.entries(mcpServers ?? {}) : [];
  const expected = sent.filter(([, server]) => 'command' in server || 'url' in server).map(([name]) => name);
  const settings$ = request('get_settings').pipe(
    tap((loaded) => checkSettings(loaded, launch)),
    switchMap((loaded) => (plugins.length > 0 ? checkPlugins$(request, options, loaded) : EMPTY)),
  );
  return concat(
    checkSkills$(request, reply, options),
    (settings ?? sandbox ?? plugins[0] ?? Object.keys(launch.unpinned)[0]) ? settings$ : EMPTY,
    additionalDirectories.length > 0 ? checkDirectories$(request, options) : EMPTY,
    (mcpServers ?? mcpConfig) ? awaitMcpServers$(request, options, [...expected, ...serversInFiles(options)]) : EMPTY,
    checkListedTools$(options, request('mcp_status')),
  );
}

/** Emits the reply to `initialize` once the CLI is ready, new enough, and set up as any `options` ask. */
export function handshake$(
  request: Request,
  launch: StreamingLaunch,
  hooks: object,
  options: Options | undefined,
): Observable<InitializeReply> {
  return request('initialize', { ...launch.initialize, hooks }).pipe(
    catchError((error: unknown) => {
      throw invalidOptions(`Claude Code refused its options: ${messageOf(error)}`);
    }),
    tap(checkHandshake),
    switchMap((reply) => {
      if (!options) return of(reply);
      checkNames(reply, options);
      return concat(checkSetUp$(request, reply, launch, options).pipe(ignoreElements()), of(reply));
    }),
  );
}
