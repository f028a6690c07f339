import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { EMPTY, NEVER } from 'rxjs';
import { localSpawn } from 'rxclaude';
import { expect, test, vi } from 'vitest';
import { folderWith, scriptedModel } from '../support/cli.js';
import { clisIn, outcomeOf } from '../support/client.js';
import { HAS_NAMESPACES, inNamespace } from '../support/namespace.js';
import { script } from '../support/script.js';

const startStarvedHost = script('test/process/starved-host.ts');
const startRacingHost = script('test/process/racing-host.ts');
const startHost = script('test/process/daemons-host.ts');

const ours = (folder: string) => readdirSync(folder).filter((name) => name.startsWith('rxclaude-'));

test('with no descriptors a run fails as retryable, leaves nothing, and works once there are some', async () => {
  const model = await scriptedModel(() => 'Done.');
  const TMPDIR = folderWith();
  const through = ['sh', '-c', 'ulimit -n 256; exec "$@"', 'sh'];

  const { ended, cwd } = startStarvedHost({ args: ['after a first run'], env: { ...model.env, TMPDIR }, through });

  expect(await ended).toEqual({ status: 0, output: 'crashed true true\nDone.\n' });
  expect([clisIn(cwd), ours(TMPDIR), model.requests.length]).toEqual([[], [], 2]);
});

test('descriptors that run out in the very moment of a spawn do not end the host', async () => {
  const { ended } = startRacingHost({ through: ['sh', '-c', 'ulimit -n 256; exec "$@"', 'sh'] });

  expect(await ended).toEqual({ status: 0, output: 'EMFILE\n0\n' });
});

test('a null byte, or a temporary folder that is missing, is an error that names the cause', async () => {
  const command = { file: 'true', args: [], env: {}, inheritEnv: true, unsetEnv: [] };

  const withNull = await outcomeOf(localSpawn({ ...command, args: ['se\0cret'] }, EMPTY));
  vi.stubEnv('TMPDIR', '/no/such/folder');
  const withNoFolder = await outcomeOf(localSpawn({ ...command, scratchCwd: true }, EMPTY));
  vi.unstubAllEnvs();

  expect(withNull.error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining('null byte') });
  expect(withNull.error?.message).not.toContain('cret');
  expect(withNoFolder.error).toMatchObject({ code: 'invalid_options', message: expect.stringContaining('TMPDIR') });
});

test.skipIf(!HAS_NAMESPACES)('with no /bin/sh, the CLI still ends with the host', async () => {
  const model = await scriptedModel(() => NEVER);
  const TMPDIR = folderWith();
  // The namespace has mounts of its own. /bin is hidden there, so Node is first given another path.
  const node = join(folderWith({ node: '' }), 'node');
  const through = inNamespace(`mount --bind "$1" ${node}; mount -t tmpfs none /bin/; shift; set -- ${node} "$@"`);
  const { child, cwd } = startHost({ args: ['{}'], env: { ...model.env, TMPDIR }, through });
  await expect.poll(() => model.requests.length).toBe(1);
  expect(clisIn(cwd)).toHaveLength(1);

  child.stdin.write('die\n');

  await expect.poll(() => [clisIn(cwd), ours(TMPDIR)]).toEqual([[], []]);
});
