import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEVER } from 'rxjs';
import { expect, test } from 'vitest';
import { folderWith, MODEL, scriptedModel } from '../../test/support/cli.js';
import { processesIn } from '../../test/support/client.js';
import { script } from '../../test/support/script.js';
import { FILES, INSTRUCTION, script as editor } from './sample.js';

const startBatch = script('examples/batch/main.ts');
const rowsOf = (output: string) => [...output.matchAll(/^(\w+) +\$([\d.]+) {2}(\S+)$/gm)].map(([, ...row]) => row);

test('with no operands it works on the scripted model, and a small cap ends it early', async () => {
  const { status, output } = await startBatch({ args: ['--usd', '0.02'] }).ended;

  expect(output).toMatch(/^The model is scripted.*░ 0\/8.*█ 8\/8.*Spent \$0\.021 of \$0\.020/s);
  expect(rowsOf(output).reduce((sum, [, usd]) => sum + Number(usd), 0)).toBeCloseTo(0.021);
  expect([status, rowsOf(output).at(-1)]).toEqual([1, ['budget', '0.000', 'tax.js']]);
});

test('it edits the files that it is given, and reports the outcome and cost of each', async () => {
  const { env } = await scriptedModel(editor);
  const args = [INSTRUCTION, 'tax.js', 'price.js'];
  const { ended, cwd } = startBatch({ args, env: { ...env, ANTHROPIC_MODEL: MODEL }, cwd: folderWith(FILES) });

  const { status, output } = await ended;

  expect(rowsOf(output)).toEqual([
    ['unchanged', '0.006', 'price.js'],
    ['edited', '0.009', 'tax.js'],
  ]);
  expect([status, readFileSync(join(cwd, 'tax.js'), 'utf8')]).toEqual([0, 'export const tax = {};\n']);
});

test('Ctrl-C stops the four runs, starts no more, and still reports what each has cost', async () => {
  const model = await scriptedModel((request) => (request.step === 0 ? editor(request) : NEVER));
  const args = [INSTRUCTION, ...Object.keys(FILES)];
  const batch = startBatch({ args, env: { ...model.env, ANTHROPIC_MODEL: MODEL }, cwd: folderWith(FILES) });
  await expect.poll(() => model.requests.length).toBe(8);

  batch.ctrlC();
  const { status, output } = await batch.ended;

  expect(rowsOf(output).map(([outcome, usd]) => `${outcome} ${usd}`)).toEqual([
    ...Array(4).fill('aborted 0.003'),
    ...Array(4).fill('aborted 0.000'),
  ]);
  expect([status, model.requests.length, processesIn(batch.cwd)]).toEqual([130, 8, []]);
});
