import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toYaml } from '../disk/front-matter.js';
import { invalidOptions } from '../errors/claude-error.js';
import { compile } from '../options/compile.js';
import { serverObjectOf } from '../options/mcp-server.js';
import type { AgentDefinition, Options } from '../options/options.js';
import { ROWS } from '../options/table.js';
import { toCommand } from '../options/to-command.js';
import type { Command } from '../process/spawn.js';

/** A command for the terminal, and the private files that it names. None of them exists yet. */
export interface InteractiveLaunch {
  readonly command: Command;
  readonly folder: string;
  /** Their contents, by path. */
  readonly files: ReadonlyMap<string, string>;
}

/** These need the host on the line, or the CLI obeys them only in print mode. To drop one would drop a guard. */
const NEED_A_QUERY = [
  ...['hooks', 'hostTools', 'budget', 'sealed', 'maxToolCalls', 'maxTurns', 'maxBudgetUsd'],
  ...['schema', 'jsonSchema', 'resumeSessionAt', 'skills', 'toolAliases', 'planModeInstructions', 'taskBudget'],
];
/** These shape a stream of events, so they mean nothing here. They may still be a client's defaults. */
const ABOUT_EVENTS = ['includeHookEvents', 'forwardSubagentText', 'promptSuggestions', 'replayUserMessages'];

const isSet = (value: unknown): boolean =>
  Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;

function refusedIn(options: Options, given: Options): string | undefined {
  if (typeof options.onPermission === 'function') return 'onPermission';
  if (options.persistSession === false) return 'persistSession';
  if (Object.values(options.mcpServers ?? {}).some(serverObjectOf)) return 'mcpServers';
  const isPointless = (key: string): boolean =>
    ABOUT_EVENTS.includes(key) || (!!ROWS.get(key)?.isHostSide && key !== 'signal' && key !== 'timeoutMs');
  return [...ROWS.keys()].find((key) =>
    NEED_A_QUERY.includes(key)
      ? isSet(options[key as keyof Options])
      : isPointless(key) && isSet(given[key as keyof Options]),
  );
}

/** Outside print mode the CLI takes agents from no file but a plugin's. */
function pluginOf(agents: Readonly<Record<string, AgentDefinition>>): (readonly [string, string])[] {
  const files = Object.entries(agents).map(([name, { prompt, ...fields }], position) => {
    if (fields.permissionMode)
      throw invalidOptions(`On a terminal, the agent "${name}" cannot have a "permissionMode".`);
    return [`agents/${position}.md`, `---\n${toYaml({ name, ...fields })}\n---\n${prompt}`] as const;
  });
  return [['.claude-plugin/plugin.json', '{"name":"rxclaude"}'], ...files];
}

export function interactiveLaunch(options: Options, given: Options = {}): InteractiveLaunch {
  const refused = refusedIn(options, given);
  if (refused) throw invalidOptions(`The option "${refused}" cannot work once the CLI has the terminal. Use a query.`);

  const { flags, env, settings } = compile({ ...options, ...Object.fromEntries(ABOUT_EVENTS.map((k) => [k, false])) });
  const { systemPrompt, appendSystemPrompt, agents, mcpServers, title } = options;
  const folder = join(tmpdir(), `rxclaude-${crypto.randomUUID()}`);
  const files = new Map<string, string>();
  function byFile(flag: string, content: string | object | undefined): void {
    if (content === undefined) return;
    const path = join(folder, typeof content === 'string' ? `${flag}.md` : `${flag}.json`);
    files.set(path, typeof content === 'string' ? content : JSON.stringify(content));
    flags.push(`--${flag}=${path}`);
  }

  const command = toCommand(options, flags, env);
  // The user's settings outrank the environment, and only the run's own settings outrank those.
  if (options.env) settings.env = { ...command.env, ...(settings.env as object) };
  byFile('settings', Object.keys(settings).length > 0 ? settings : undefined);
  byFile('system-prompt-file', systemPrompt);
  byFile('append-system-prompt-file', appendSystemPrompt);
  byFile('mcp-config', mcpServers && { mcpServers });
  if (agents) {
    flags.push(`--plugin-dir=${join(folder, 'plugin')}`);
    for (const [name, content] of pluginOf(agents)) files.set(join(folder, 'plugin', name), content);
  }
  if ((systemPrompt ?? appendSystemPrompt) !== undefined) flags.push('--system-prompt-snapshot=off');
  // The CLI takes a title from no file.
  if (title) flags.push(`--name=${title}`);
  return { command: { ...command, args: flags, terminal: true }, folder, files };
}
