// The CLI starts without whatever it cannot load, and says nothing. These checks ask it, before the first prompt.
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { EMPTY, first, map, repeat, switchMap, tap, timer, type Observable } from 'rxjs';
import { invalidOptions } from '../errors/claude-error.js';
import type { Options } from '../options/options.js';
import { firstUnmet, listAt, readSettingsFile, type Settings } from '../options/settings.js';
import type { StreamingLaunch } from '../options/streaming-launch.js';
import type { ListedServer, ReplyTo, Request } from './control-requests.js';

type SettingsReply = ReplyTo<'get_settings'>;

/** The CLI rewrites the lists `allow`, `ask` and `deny` into other keys, so they cannot be looked for. */
const withoutRuleLists = (settings: Settings): Settings =>
  JSON.parse(
    JSON.stringify(settings, (key, value: unknown) => (/^(allow|ask|deny)$/.test(key) ? undefined : value)),
  ) as Settings;

/** The CLI drops a rule or a hook that it cannot read, and keeps the rest. It may respell those, so they are counted. */
function droppedGuard(sent: Settings, taken: Settings): string | undefined {
  for (const behavior of ['deny', 'ask']) {
    const kept = listAt(taken.permissions, behavior);
    const given = [...new Set(listAt(sent.permissions, behavior))];
    if (kept.length >= given.length) continue;
    return `the rule "${given.filter((rule) => !kept.includes(rule)).join('" or "')}"`;
  }
  const hooksIn = ({ hooks }: Settings, event: string): number =>
    listAt(hooks, event).flatMap((matcher) => listAt(matcher, 'hooks')).length;
  const event = Object.keys(sent.hooks ?? {}).find((each) => hooksIn(taken, each) < hooksIn(sent, each));
  return event && `a hook for "${event}"`;
}

export function checkSettings({ effective, sources, errors = [] }: SettingsReply, launch: StreamingLaunch): void {
  const taken = sources?.find(({ source }) => source === 'flagSettings');
  // One key of the wrong type makes the CLI drop all the run's settings in silence, deny rules and all.
  if (errors.length > 0 && !taken) {
    const faults = errors.map(({ path, message }) => `${path}: ${message}`).join('; ');
    throw invalidOptions(`Claude Code would ignore the option "settings" (${faults}).`);
  }
  const sent = launch.initialize.settings as Settings;
  const guard = taken?.settings && droppedGuard(sent, taken.settings);
  if (guard) throw invalidOptions(`Claude Code would ignore ${guard} in "settings". Check its spelling and its form.`);
  if (sent.hooks && effective?.disableAllHooks && !sent.disableAllHooks)
    throw invalidOptions('The loaded settings have "disableAllHooks", which would switch off the hooks in "settings".');
  const dropped = taken && firstUnmet(withoutRuleLists({ sandbox: sent.sandbox }), taken.settings);
  if (dropped) throw invalidOptions(`Claude Code would ignore "${dropped}". Check its spelling and its value.`);
  for (const [name, value] of Object.entries(launch.unpinned)) {
    if ((effective?.env?.[name] ?? value) === value) continue;
    throw invalidOptions(
      `The loaded settings set ${name}, and would replace the one in "env". Leave them out with settingSources: [].`,
    );
  }
}

/** The CLI names a plugin's server `plugin:<plugin>:<server>`, and a plugin that a run gives `<plugin>@inline`. */
const isServerOf = ({ name }: ListedServer, plugin: string): boolean =>
  name.startsWith(`plugin:${plugin.replace(/@inline$/, '')}:`);

/** Emits once the run's own plugins have loaded whole, and their MCP servers have connected. */
export const checkPlugins$ = (request: Request, options: Options, settings: SettingsReply): Observable<unknown> =>
  request('reload_plugins').pipe(
    switchMap(({ plugins, error_count = 0 }) => {
      if (!plugins) return EMPTY;
      const given = (options.plugins ?? []).map((plugin) => (plugin.type === 'url' ? plugin.url : plugin.path));
      const loaded = plugins.filter(({ source }) => source?.endsWith('@inline'));
      // The errors are only counted, so they can be put down to the run's plugins only where there are no others.
      const hasOthers = Object.values(settings.effective?.enabledPlugins ?? {}).some(Boolean);
      if (loaded.length < new Set(given).size || (error_count > 0 && !hasOthers)) {
        const missing = given.filter((each) => !loaded.some(({ path }) => path === resolve(options.cwd ?? '', each)));
        const suspects = (missing.length > 0 ? missing : given).join(' or ');
        throw invalidOptions(`The plugin ${suspects} did not load, or not whole. \`claude plugin validate\` says why.`);
      }
      return connected$(
        request,
        (listed) => listed.filter((server) => loaded.some(({ source = '' }) => isServerOf(server, source))),
        'list it as a serverName in "settings.deniedMcpServers"',
      );
    }),
  );

export const checkDirectories$ = (request: Request, options: Options): Observable<unknown> =>
  request('list_permission_rules').pipe(
    tap(({ state }) => {
      const listed = state?.workspaceDirectories?.map(({ path }) => path);
      // The CLI may be on another machine, and it leaves out a folder that lies within another.
      const isMissing = (path: string): boolean => listed?.includes(path) === false && !existsSync(path);
      const missing = options.additionalDirectories?.find(
        (folder) => !folder.startsWith('~') && isMissing(resolve(options.cwd ?? '', folder)),
      );
      if (missing) throw invalidOptions(`The folder ${missing} in "additionalDirectories" does not exist.`);
    }),
  );

/** The servers in the files of `mcpConfig`, where the CLI is on this machine and a file can be read a second time. */
export const serversInFiles = ({ mcpConfig = [], cwd = '', spawn, safeMode }: Options): string[] =>
  (spawn || safeMode ? [] : mcpConfig)
    .map((path) => resolve(cwd, path))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .flatMap((path) => Object.keys(readSettingsFile(path).mcpServers ?? {}));

/** Emits once the required servers have connected. The CLI gives up on one after `MCP_TIMEOUT`, 30 s by default. */
const connected$ = (
  request: Request,
  requiredOf: (listed: readonly ListedServer[]) => ListedServer[],
  howToGoWithout: string,
): Observable<unknown> =>
  request('mcp_status').pipe(
    repeat({ delay: (count) => timer(Math.min(10 * count, 200)) }),
    map(({ mcpServers }) => requiredOf(mcpServers).filter(({ status }) => status !== 'connected')),
    first((unready) => {
      const failed = unready.find(({ status }) => status !== 'pending');
      if (!failed) return unready.length === 0;
      throw invalidOptions(
        `The MCP server "${failed.name}" did not connect (${failed.error ?? failed.status}). ` +
          `To run without it, ${howToGoWithout}.`,
      );
    }),
  );

/**
 * Emits once the run's own MCP servers have connected. `expected` names those that the CLI must list: it leaves out one
 * that is malformed, or that a policy forbids.
 */
export function awaitMcpServers$(
  request: Request,
  { mcpServers = {} }: Options,
  expected: readonly string[],
): Observable<unknown> {
  const isRequired = ({ name, source }: ListedServer): boolean =>
    source === 'dynamic' && !(mcpServers[name] as { optional?: boolean } | undefined)?.optional;
  const unlisted = (listed: readonly ListedServer[]): ListedServer[] =>
    expected
      .filter((name) => !listed.some((server) => server.name === name))
      .map((name) => ({ name, source: 'dynamic', status: 'its entry is malformed, or the settings forbid it' }));
  return connected$(
    request,
    (listed) => [...listed, ...unlisted(listed)].filter(isRequired),
    'give it optional: true in "mcpServers"',
  );
}
