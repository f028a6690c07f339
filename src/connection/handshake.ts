import { compare, validate } from 'compare-versions';
import { catchError, map, of, switchMap, tap, type Observable } from 'rxjs';
import { ClaudeError, invalidOptions, messageOf } from '../errors/claude-error.js';
import type { Options } from '../options/options.js';
import type { StreamingLaunch } from '../options/streaming-launch.js';
import type { Channel } from './channel.js';

/** The oldest release of the CLI that has all that the protocol needs. */
const MIN_CLI_VERSION = '2.1.327';

interface InitializeReply {
  readonly claude_code_version?: string;
  readonly hooks_applied?: boolean;
  readonly settings_applied?: boolean;
}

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

interface SettingsReply {
  readonly effective?: { readonly env?: Readonly<Record<string, unknown>> };
  readonly sources?: readonly { readonly source: string }[];
  readonly errors?: readonly { readonly path?: string; readonly message: string }[];
}

function checkSettings({ effective, sources = [], errors = [] }: SettingsReply, { unpinned }: StreamingLaunch): void {
  // One key of the wrong type makes the CLI drop all the run's settings in silence, deny rules and all.
  if (errors.length > 0 && !sources.some(({ source }) => source === 'flagSettings')) {
    const faults = errors.map(({ path, message }) => `${path}: ${message}`).join('; ');
    throw invalidOptions(`Claude Code would ignore the option "settings" (${faults}).`);
  }
  for (const [name, value] of Object.entries(unpinned)) {
    if ((effective?.env?.[name] ?? value) === value) continue;
    throw invalidOptions(
      `The loaded settings set ${name}, and would replace the one in "env". Leave them out with settingSources: [].`,
    );
  }
}

/** Emits the reply to `initialize` once the CLI is ready, new enough, and set up as it was asked to be. */
export function handshake$(
  channel: Channel,
  launch: StreamingLaunch,
  hooks: object,
  options: Options,
): Observable<object> {
  const mayDiffer = options.settings ?? options.sandbox ?? Object.keys(launch.unpinned)[0];
  const settings$ = channel.request<SettingsReply>('get_settings').pipe(tap((reply) => checkSettings(reply, launch)));
  return channel.request<InitializeReply>('initialize', { ...launch.initialize, hooks }).pipe(
    catchError((error: unknown) => {
      throw invalidOptions(`Claude Code refused its options: ${messageOf(error)}`);
    }),
    tap(checkHandshake),
    switchMap((reply) => (mayDiffer ? settings$.pipe(map(() => reply)) : of(reply))),
  );
}
