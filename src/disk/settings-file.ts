import { checked, readBytes } from './files.js';
import { parseJson } from './json-text.js';
import type { SkipOptions } from './reader.js';
import { settingsSchema } from './settings-schema.js';
import { typedText } from './typed-text.js';

/** The contents of a settings file. The keys that are not named here are kept too. */
export interface SettingsValues {
  readonly [key: string]: unknown;
  /** The default model. */
  readonly model?: string;
  /** Variables for the CLI and its tools. They can hold secrets. */
  readonly env?: Readonly<Record<string, string>>;
  /** The permission rules, and the mode that a session starts in. */
  readonly permissions?: Readonly<
    Partial<
      Record<'allow' | 'deny' | 'ask' | 'additionalDirectories', readonly string[]> & Record<'defaultMode', string>
    >
  >;
  /** Where memory is kept, in place of the config folder. */
  readonly autoMemoryDirectory?: string;
  /** Where plans are kept, relative to the project. */
  readonly plansDirectory?: string;
}

/** Why the CLI drops a permission rule, if it does. */
function faultOf(rule: unknown, kind: string): string | undefined {
  const [, tool, argument] = (typeof rule === 'string' && /^([^()]+|\([^()]+\))(?:\((.+)\))?$/s.exec(rule)) || [];
  if (!tool?.trim()) return 'It must be Tool or Tool(argument)';
  if (tool.startsWith('mcp__')) return argument && 'An MCP rule takes no argument';
  if (kind === 'allow' && tool.includes('*')) return 'An allow rule must name its tool';
  if (/^[a-z][^_]*$/.test(tool)) return "A tool's name starts with a capital";
  if (tool === 'WebFetch' && argument && !argument.startsWith('domain:')) return 'It must be WebFetch(domain:NAME)';
  if (/^(Read|Edit|Write|Glob|Notebook\w+)$/.test(tool) && argument?.includes(':*'))
    return 'A path takes * or **, not :*';
  return undefined;
}

/** Reads a settings file as the CLI does: a fault in its syntax or types costs all of it, and a bad rule that rule. */
export async function readSettings(path: string, { onSkip }: SkipOptions): Promise<SettingsValues> {
  const text = typedText(await readBytes(path));
  const values = checked(settingsSchema, text.trim() ? parseJson(text) : {});
  const { env, permissions } = values as { env?: Record<string, unknown>; permissions?: Record<string, unknown[]> };

  if (env) values.env = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, String(value)]));
  for (const kind of ['allow', 'deny', 'ask']) {
    if (!permissions?.[kind]) continue;
    permissions[kind] = permissions[kind].filter((rule, index) => {
      const fault = faultOf(rule, kind);
      if (fault) onSkip?.({ path, reason: `"permissions.${kind}.${index}": ${fault}` });
      return !fault;
    });
  }
  return values;
}
