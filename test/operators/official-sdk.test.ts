import { query, type Options } from '@anthropic-ai/claude-agent-sdk';
import { cumulativeCost, ofType, result, shareRun, textDeltas, textSoFar, toolCalls } from 'rxclaude/operators';
import { from, lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import type { ModelScript } from '../../src/testing/model/start-model.js';
import { BINARY, folderWith, MODEL, scriptedModel } from '../support/cli.js';
import { all } from '../support/client.js';

async function officialSdk(script: ModelScript) {
  const model = await scriptedModel(script);
  const defaults: Options = {
    pathToClaudeCodeExecutable: BINARY,
    env: { HOME: process.env.HOME, PATH: process.env.PATH, TMPDIR: process.env.TMPDIR, ...model.env },
    cwd: folderWith(),
    model: MODEL,
    settingSources: [],
    permissionMode: 'default',
  };
  return (options: Options = {}) =>
    from(query({ prompt: 'Go', options: { ...defaults, ...options } })).pipe(shareRun());
}

test('gives the text, tool calls and cost of a tool loop, and only its own cost after a resume', async () => {
  const run = await officialSdk([
    { thinking: 'Hmm', text: 'Let me look.', tools: [{ name: 'Bash', input: { command: 'echo found' } }] },
    'All is well.',
    'Still well.',
  ]);
  const first$ = run({ includePartialMessages: true });
  const answer = await lastValueFrom(first$.pipe(result()));
  expect(answer).toMatchObject({
    text: 'All is well.',
    costUsd: 0.006,
    model: MODEL,
    iterations: 2,
    usage: { inputTokens: 1000, outputTokens: 200 },
    modelUsage: { [MODEL]: { costUSD: 0.006 } },
  });
  expect(await all(first$.pipe(textDeltas()))).toEqual(['Let ', 'me ', 'look.', '\n\nAll ', 'is ', 'well.']);
  expect(await lastValueFrom(first$.pipe(textSoFar()))).toBe('Let me look.\n\nAll is well.');
  expect(await all(first$.pipe(toolCalls()))).toMatchObject([{ name: 'Bash', output: 'found', isError: false }]);

  const resumed$ = run({ resume: answer.sessionId });
  expect(await all(resumed$.pipe(textDeltas()))).toEqual(['Still well.']);
  expect(await all(resumed$.pipe(cumulativeCost()))).toEqual([0.003]);
  expect((await lastValueFrom(resumed$.pipe(ofType('result')))).total_cost_usd).toBeCloseTo(0.009, 9);
});

test('takes back a cut stream, and joins an answer that hit the token limit', async () => {
  const run = await officialSdk([
    { text: 'Lost words', fault: 'cut' },
    { text: 'First half, ', stopReason: 'max_tokens' },
    'second half.',
  ]);
  const run$ = run({ includePartialMessages: true });
  expect(await lastValueFrom(run$.pipe(textSoFar()))).toBe('First half, second half.');
  const { text, raw } = await lastValueFrom(run$.pipe(result()));
  expect([text, raw.result]).toEqual(['First half, second half.', 'second half.']);
});
