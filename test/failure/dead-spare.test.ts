// A process that waited for its run can have died so lately that the client has not heard of it.
import { execFileSync } from 'node:child_process';
import { localSpawn, type Claude, type ClientOptions, type Spawn } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all, clisIn, realClaude } from '../support/client.js';
import { answerTo } from '../turns/support.js';

const kill = (pid: number) => process.kill(pid, 'SIGKILL');

function repository() {
  const cwd = folderWith();
  execFileSync('git', ['init', '--quiet'], { cwd });
  return cwd;
}

test.for<[string, () => ClientOptions]>([
  ['that awaits its handshake', () => ({})],
  ['that has had its handshake', () => ({ settings: { env: { A: '1' } } })],
  ['that awaits its folder', () => ({ cwd: repository() })],
])('a query and a session start cold in place of a killed spare %s', async ([, options]) => {
  const runs = [(claude: Claude) => claude.ask('Go'), (claude: Claude) => answerTo(claude.session(), 'Go')];
  for (const run of runs) {
    const { claude, model, cwd } = await realClaude(() => 'Fine.', { ...options(), warm: 2 });
    // The time that a cold run takes is enough for the spares to be up.
    await (await realClaude(['Hi'])).claude.ask('Go');
    await expect.poll(() => clisIn(cwd)).toHaveLength(2);

    clisIn(cwd).forEach(kill);
    await run(claude);

    expect(model.requests.map(({ prompts }) => prompts)).toEqual([['Go']]);
    await claude.close();
  }
});

test('a sealed query starts cold in place of a killed kept process', async () => {
  const { claude, model } = await realClaude(() => 'Fine.');
  const { cwd } = (await all(claude.query('One', { sealed: true }))).find(
    (e) => e.type === 'system' && e.subtype === 'init',
  )!;

  kill(clisIn(cwd)[0]!);
  const { costUsd } = await claude.ask('Two', { sealed: true });

  expect([costUsd, model.requests.map(({ prompts }) => prompts)]).toEqual([0.003, [['One'], ['Two']]]);
});

test('a run whose every process dies fails, though new spares keep coming', async () => {
  const spawn: Spawn = (command, ...streams) =>
    localSpawn({ ...command, file: 'sh', args: ['-c', 'sleep 0.4; exit 1'] }, ...streams);
  const { claude } = await realClaude(['Hi'], { spawn, warm: 1 });

  await expect(claude.ask('Go')).rejects.toMatchObject({ code: 'crashed' });
});
