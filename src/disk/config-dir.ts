import { homedir } from 'node:os';
import { join } from 'node:path';

/** Where a CLI that is started with this environment keeps its files. */
export const configDirOf = (env: Readonly<Record<string, string | undefined>>): string =>
  env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude');

const MANAGED_DIRS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
};

/** Where an administrator puts the settings that outrank all others. */
export const MANAGED_DIR = MANAGED_DIRS[process.platform] ?? '/etc/claude-code';
