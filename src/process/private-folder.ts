import { rmSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { watchFolder } from './watchdog.js';

const REMOVAL = { recursive: true, force: true, maxRetries: 5 };

/** A host that is the first process of a container takes its watchdogs with it, so one that exits does their work. */
const openFolders = new Set<string>();
const removeOpenFolders = (): void => openFolders.forEach((folder) => rmSync(folder, REMOVAL));

/** Makes a folder for secrets, which lasts as long as the work does, however the work or the host ends. */
export async function withPrivateFolder<Value>(folder: string, work: () => Promise<Value>): Promise<Value> {
  await mkdir(folder, { mode: 0o700 });
  if (!process.listeners('exit').includes(removeOpenFolders)) process.on('exit', removeOpenFolders);
  openFolders.add(folder);
  let stopWatching: (() => void) | undefined;
  try {
    stopWatching = await watchFolder(folder);
    return await work();
  } finally {
    await rm(folder, REMOVAL);
    openFolders.delete(folder);
    stopWatching?.();
  }
}
