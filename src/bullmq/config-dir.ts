import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Options } from '../internal.js';

/** The config folder of a CLI that runs on this machine with these options. */
export function configDirFor({ configDir, cwd = '', env, inheritEnv = true }: Options): string {
  if (configDir !== undefined) return resolve(configDir);
  const { CLAUDE_CONFIG_DIR, HOME } = { ...(inheritEnv && process.env), ...env };
  return resolve(cwd, CLAUDE_CONFIG_DIR || join(HOME || homedir(), '.claude'));
}
