import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { NEVER } from 'rxjs';
import { expect, test } from 'vitest';
import type { ModelScript } from 'rxclaude/testing';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash, processesIn } from '../support/client.js';
import { script } from '../support/script.js';
import { latch, logIn } from './support.js';

const startHost = script('test/failure/host.ts');

async function host(scene: string, replies: ModelScript, env?: Record<string, string>) {
  const model = await scriptedModel(replies);
  return { model, ...startHost({ args: [scene], env: { ...model.env, ...env } }) };
}

type Host = Awaited<ReturnType<typeof host>>;
const expectNothingLeft = ({ cwd }: Host) => expect.poll(() => processesIn(cwd)).toEqual([]);

const ENDS: Record<string, [scene: string, end: (host: Host) => unknown, status: string | number]> = {
  SIGKILL: ['work', ({ child }) => child.kill('SIGKILL'), 'SIGKILL'],
  SIGTERM: ['work', ({ child }) => child.kill('SIGTERM'), 'SIGTERM'],
  'Ctrl-C': ['work', ({ ctrlC }) => ctrlC(), 'SIGINT'],
  'Ctrl-C with a handler that closes the client': ['closes', ({ ctrlC }) => ctrlC(), 0],
  'an uncaught exception': ['throws', ({ child }) => child.stdin.write('Now\n'), 1],
};

test.for(Object.entries(ENDS))('after %s, no CLI or tool stays', async ([, [scene, end, status]]) => {
  const running = await host(scene, [
    bash('sleep 600', { run_in_background: true }),
    bash('echo started >> log; sleep 600'),
  ]);
  await expect.poll(() => logIn(running.cwd)).toEqual(['started']);

  end(running);

  expect((await running.ended).status).toBe(status);
  await expectNothingLeft(running);
  expect(running.model.requests).toHaveLength(2);
});

test('after SIGKILL in an endless loop, no further request arrives', async () => {
  const running: Host = await host('work', async ({ step }) => {
    if (step === 3) running.child.kill('SIGKILL');
    return bash('echo again');
  });

  await running.ended;

  await expectNothingLeft(running);
  expect(running.model.requests).toHaveLength(4);
});

test('after SIGKILL while a go-ahead is pending, no further request arrives', { repeats: 2 }, async () => {
  const running = await host('pending', () => bash('echo again'));
  await expect.poll(running.output).toContain('Pending.');

  running.child.kill('SIGKILL');

  await expectNothingLeft(running);
  expect(running.model.requests).toHaveLength(1);
});

test("after SIGKILL, a sealed run's folder is removed", async () => {
  const TMPDIR = folderWith();
  const running = await host('sealed', () => NEVER, { TMPDIR });
  const scratch = () => readdirSync(TMPDIR).filter((name) => /^rxclaude-\w+$/.test(name));
  await expect.poll(() => running.model.requests.length).toBe(1);
  const cwd = join(TMPDIR, scratch()[0]!);
  expect(processesIn(cwd)).not.toEqual([]);

  running.child.kill('SIGKILL');

  await expect.poll(() => [scratch(), processesIn(`${cwd} (deleted)`)]).toEqual([[], []]);
});

test('Ctrl-C does not reach the CLI, so a host that ignores it sees no crash and no retry', async () => {
  const pressed = latch();
  const running = await host('survives', () => pressed.opened.then(() => 'Undisturbed.'));
  await expect.poll(() => running.model.requests.length).toBe(1);

  running.ctrlC();
  await expect.poll(running.output).toBe('Ignored.\n');
  pressed.open();

  expect(await running.ended).toEqual({ status: 0, output: 'Ignored.\nUndisturbed.\n' });
  expect(running.model.requests).toHaveLength(1);
});

test('no handler is installed, and a script that has its answer exits by itself', async () => {
  const running = await host('handlers', ['Done.']);

  expect(await running.ended).toEqual({ status: 0, output: '[]\n' });
  expect(processesIn(running.cwd)).toEqual([]);
});

test.for(['idle', 'warm', 'kept'])('a script exits by itself though it holds a process that is %s', async (scene) => {
  const running = await host(scene, ['Done.']);

  expect(await running.ended).toEqual({ status: 0, output: 'Done.\n' });
  await expectNothingLeft(running);
});
