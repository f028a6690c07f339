import { automation, createBudget, type JsonSchema, type QueryOptions } from '../index.js';
import { definedOnly, messageOf, parseJson } from '../internal.js';
import type { Flags } from './flags.js';
import { readTextFile } from './text-file.js';

const SAME_NAME = [
  ...['model', 'fallbackModel', 'effort', 'systemPrompt', 'appendSystemPrompt', 'tools'],
  ...['allowedTools', 'disallowedTools', 'permissionMode', 'settingSources', 'mcpConfig', 'chrome'],
  ...['continue', 'resume'],
];

async function readSchema(given: string): Promise<JsonSchema> {
  try {
    return parseJson(/^\s*\{/.test(given) ? given.trim() : await readTextFile(given)) as JsonSchema;
  } catch (cause) {
    throw new Error(`--json-schema takes a JSON object, or a file that holds one. ${messageOf(cause)}`, { cause });
  }
}

export async function toOptions(flags: Flags, defaultSeconds: number): Promise<QueryOptions> {
  const { maxBudgetUsd: usd, retries: count, timeout = defaultSeconds } = flags;
  return definedOnly({
    ...Object.fromEntries(Object.entries(flags).filter(([key]) => SAME_NAME.includes(key))),
    jsonSchema: flags.jsonSchema === undefined ? undefined : await readSchema(flags.jsonSchema),
    cwd: flags.dir,
    additionalDirectories: flags.addDir,
    configDir: flags.sessionDir,
    maxTurns: flags.maxTurns || undefined,
    maxOutputTokens: flags.maxTokens ?? automation.maxOutputTokens,
    persistSession: flags.persist === false ? false : undefined,
    budget: usd === undefined ? undefined : createBudget({ usd }),
    retry: count ? { count } : undefined,
    timeoutMs: Math.ceil(timeout * 1000) || undefined,
  });
}
