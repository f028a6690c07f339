import { capture, type Captured, type CaptureOptions } from '../process/capture.js';
import { localSpawn } from '../process/local-spawn.js';
import type { Spawn } from '../process/spawn.js';

interface GitOptions extends CaptureOptions {
  readonly spawn?: Spawn | undefined;
}

/** Inside a git hook these name the hook's repository, and would outrank the folder. */
const HOOK_VARIABLES = ['GIT_DIR', 'GIT_WORK_TREE', 'GIT_COMMON_DIR', 'GIT_INDEX_FILE'];

/** Runs git in a folder. */
export function git(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<Captured> {
  const command = { file: 'git', args: ['-C', cwd, ...args], env: {}, inheritEnv: true, unsetEnv: HOOK_VARIABLES };
  return capture(options.spawn ?? localSpawn, command, options);
}
