import { homedir } from 'node:os';
import { join } from 'node:path';

/** Where a CLI that is started with this environment keeps its files. */
export const configDirOf = (env: Readonly<Record<string, string | undefined>>): string =>
  env.CLAUDE_CONFIG_DIR || join(env.HOME || homedir(), '.claude');
