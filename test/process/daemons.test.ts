import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { ModelScript } from 'rxclaude/testing';
import { logIn } from '../failure/support.js';
import { folderWith, scriptedModel } from '../support/cli.js';
import { bash, processesIn } from '../support/client.js';
import { HAS_NAMESPACES, inNamespace } from '../support/namespace.js';
import { script } from '../support/script.js';

const startHost = script('test/process/daemons-host.ts');

const DAEMONS_SCRIPT = `
    : >daemons.started
    sleep 601 &
    nohup sleep 602 >/dev/null 2>&1 &
    setsid sleep 603 </dev/null >/dev/null 2>&1 &
    (trap '' TERM; exec env -i setsid sleep 604) &
    # Node passes on no descriptor, so these two are known only by their session and by their parent.
    node -e "child_process.spawn('sleep', ['605'], { stdio: 'ignore' }).unref()"
    node -e "child_process.spawn('sleep', ['606'], { detached: true }); fs.writeFileSync('ready', '')" &
    until [ -e ready ]; do sleep 0.01; done`;
const DAEMONS = [601, 602, 603, 604, 605, 606].map((seconds) => `sleep ${seconds}`);
const START_DAEMONS = bash('bash daemons.sh');
const KEEP_BUSY = bash('echo started >> log; sleep 607');

/** It is in the same folder, starts after the CLI, and is no child of it. */
const BYSTANDER = 'sleep 699';
const START_BYSTANDER = `(until [ -e daemons.started ]; do sleep 0.01; done; exec setsid ${BYSTANDER}) & :`;

async function host(replies: ModelScript, options = {}, files = {}) {
  const model = await scriptedModel(replies);
  const TMPDIR = folderWith();
  const cwd = folderWith({ 'daemons.sh': DAEMONS_SCRIPT, ...files });
  const through = inNamespace(START_BYSTANDER);
  const running = startHost({ args: [JSON.stringify(options)], env: { ...model.env, TMPDIR }, cwd, through });
  const ended = () => expect.poll(running.output).toContain('Host ended.');
  return {
    ...running,
    order: (order: string) => running.child.stdin.write(`${order}\n`),
    report: () => ended().then(() => JSON.parse(running.output().split('\n')[0]!)),
    markers: () => readdirSync(TMPDIR).filter((name) => name.startsWith('rxclaude-')),
    sleepers: () =>
      processesIn(cwd)
        .map(({ argv }) => argv.replaceAll('\0', ' ').trim())
        .filter((line) => line.startsWith('sleep 6'))
        .sort(),
  };
}

describe.skipIf(!HAS_NAMESPACES)('what Bash leaves running', () => {
  test("is gone by the answer, and the caller's own CLAUDE_ENV_FILE still runs", async () => {
    const CLAUDE_ENV_FILE = join(folderWith({ "it's mine.sh": 'export MINE=yes' }), "it's mine.sh");
    const running = await host([START_DAEMONS, bash('echo $MINE >> log'), 'Done.'], { env: { CLAUDE_ENV_FILE } });

    expect(await running.report()).toEqual({ ending: 'Done.', sleepers: [BYSTANDER] });
    expect(logIn(running.cwd)).toEqual(['yes']);
    expect(running.markers()).toEqual([]);
  });

  test.for([
    ['stop', 'aborted'],
    ['close', 'aborted'],
    ['kill the CLI', 'crashed'],
  ])('is gone by the error that follows "%s"', async ([order, ending]) => {
    const running = await host([START_DAEMONS, KEEP_BUSY]);
    await expect.poll(running.sleepers).toEqual([...DAEMONS, 'sleep 607', BYSTANDER]);

    running.order(order!);

    expect(await running.report()).toEqual({ ending, sleepers: [BYSTANDER] });
  });

  test('goes when the host is killed', async () => {
    const running = await host([START_DAEMONS, KEEP_BUSY]);
    await expect.poll(running.sleepers).toEqual([...DAEMONS, 'sleep 607', BYSTANDER]);

    running.order('die');

    await expect.poll(running.markers).toEqual([]);
    expect(running.sleepers()).toEqual([BYSTANDER]);
  });

  test('may clean up on SIGTERM', async () => {
    // It loops, since its child may get the signal first.
    const files = { 'tidy.sh': `trap 'echo tidied >> log; exit' TERM; : >ready; while :; do sleep 608 & wait; done` };
    const start = bash('setsid bash tidy.sh & until [ -e ready ]; do sleep 0.01; done');
    const running = await host([start, 'Done.'], {}, files);

    expect(await running.report()).toEqual({ ending: 'Done.', sleepers: [] });
    expect(logIn(running.cwd)).toEqual(['tidied']);
  });

  test('stays with keepDaemons', async () => {
    const running = await host([START_DAEMONS, 'Done.'], { keepDaemons: true });

    expect(await running.report()).toEqual({ ending: 'Done.', sleepers: [...DAEMONS, BYSTANDER] });
  });
});
