import { getEventListeners } from 'node:events';
import { readdirSync } from 'node:fs';
import { Server } from 'node:net';
import { join } from 'node:path';
import { setImmediate as nextTask } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { lockConversation } from '../../src/store/file-lock.js';
import { folderWith } from '../support/cli.js';
import { script } from '../support/script.js';

const startHolder = script('test/store/lock-holder.ts');
const never = () => new AbortController().signal;
const briefly = () => AbortSignal.timeout(50);

/** The most that held the lock at one time. */
async function mostHolders(configDir: string, contenders: number) {
  let [holders, most] = [0, 0];
  const contend = async () => {
    const signal = never();
    const release = await lockConversation(configDir, 'one', signal);
    most = Math.max(most, ++holders);
    await nextTask();
    holders--;
    await release();
    await release();
    expect(getEventListeners(signal, 'abort')).toEqual([]);
  };
  await Promise.all(Array.from({ length: contenders }, contend));
  return most;
}

test.each([
  ['short', ''],
  ['too long for a socket', 'deep/'.repeat(40)],
])('one writer at a time, and nothing left behind, where the path is %s', async (_, below) => {
  const configDir = join(folderWith(), below);
  expect(await mostHolders(configDir, 20)).toBe(1);
  expect(readdirSync(join(configDir, 'rxclaude/locks'))).toEqual([]);
});

test('a wait ends with its signal, and other conversations do not wait', async () => {
  const configDir = folderWith();
  onTestFinished(await lockConversation(configDir, 'one', never()));
  await expect(lockConversation(configDir, 'ONE', briefly())).rejects.toMatchObject({ code: 'aborted' });
  onTestFinished(await lockConversation(configDir, 'two', never()));
  onTestFinished(await lockConversation(folderWith(), 'one', never()));
});

test('a holder that is killed frees it for one of those that wait', async () => {
  const configDir = folderWith();
  const holder = startHolder({ args: [configDir, 'stay'] });
  await expect.poll(holder.output).toContain('held');
  await expect(lockConversation(configDir, 'one', briefly())).rejects.toMatchObject({ code: 'aborted' });
  const most = mostHolders(configDir, 10);
  holder.child.kill('SIGKILL');
  expect(await most).toBe(1);
});

test('a hold does not keep Node alive, and what it leaves stops nobody', async () => {
  const configDir = folderWith();
  expect(await startHolder({ args: [configDir, 'leave'] }).ended).toEqual({ status: 0, output: 'held\n' });
  expect(await mostHolders(configDir, 10)).toBe(1);
});

test('it holds in a folder that cannot have sockets', async () => {
  const configDir = folderWith();
  const { listen } = Server.prototype;
  const spy = vi.spyOn(Server.prototype, 'listen').mockImplementation(function (this: Server, options: any) {
    if (options.path.startsWith(configDir)) throw Object.assign(new Error('No sockets'), { code: 'ENOTSUP' });
    return listen.call(this, options);
  });
  onTestFinished(() => spy.mockRestore());
  expect(await mostHolders(configDir, 5)).toBe(1);
});

test('a folder that cannot be written is a storage error', async () => {
  const configDir = folderWith({ rxclaude: 'a file' });
  await expect(lockConversation(configDir, 'one', never())).rejects.toMatchObject({ code: 'storage' });
});
