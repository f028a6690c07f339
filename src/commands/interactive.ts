import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { withPrivateFolder } from '../process/private-folder.js';
import type { Context } from './context.js';
import type { InteractiveLaunch } from './interactive-launch.js';
import { requireTerminal, start, timedOut } from './run.js';

export async function interactive(context: Context, { command, folder, files }: InteractiveLaunch): Promise<number> {
  requireTerminal('interactive', context);
  return withPrivateFolder(folder, async () => {
    for (const [path, content] of files) {
      await mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await writeFile(path, content, { mode: 0o600 });
    }
    const captured = await start(context, command);
    if (captured.timedOut) throw timedOut('claude', context);
    return captured.exitCode;
  });
}
