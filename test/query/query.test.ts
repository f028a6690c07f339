import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { from, lastValueFrom } from 'rxjs';
import { allow, cumulativeCost, deny, handlePermissions, ofType, result, textDeltas, toolCalls } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { all, bash, processesIn, realClaude, subagent, write } from '../support/client.js';

test('a tool loop with one allowed and one denied write gives the right text, files, calls and cost', async () => {
  const cwd = folderWith();
  const [yes, no] = [join(cwd, 'yes.txt'), join(cwd, 'no.txt')];
  const { claude } = await realClaude([{ text: 'First. ', ...write(yes) }, write(no), 'All done.'], { cwd });
  const policy = handlePermissions(({ input }) => (input.file_path === yes ? allow() : deny('Not that one.')));

  const events = await all(claude.query('Write two files').pipe(policy));

  expect(processesIn(cwd)).toEqual([]);
  expect([readFileSync(yes, 'utf8'), existsSync(no)]).toEqual(['written', false]);
  expect((await all(from(events).pipe(textDeltas()))).join('')).toMatch(/^First\.\s+All done\.$/);
  expect(await all(from(events).pipe(toolCalls()))).toMatchObject([
    { name: 'Write', input: { file_path: yes }, isError: false },
    { name: 'Write', output: 'Not that one.', isError: true },
  ]);
  expect(await all(from(events).pipe(ofType('cost')))).toMatchObject([
    { deltaUsd: 0.003, final: false },
    { deltaUsd: 0.003, final: false },
    { deltaUsd: 0.003, final: true },
  ]);
  expect(await all(from(events).pipe(ofType('permission_settled')))).toMatchObject([
    { outcome: 'allowed' },
    { outcome: 'denied' },
  ]);
  expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({
    text: 'All done.',
    costUsd: 0.009,
    permissionDenials: [{ tool_name: 'Write' }],
  });
  expect(events[0]).toMatchObject({ type: 'prompt', content: 'Write two files' });
  expect(events.filter(({ type }) => type === 'unknown' || type.startsWith('control_'))).toEqual([]);
  expect(JSON.parse(JSON.stringify(events))).toEqual(events);
});

test('a request that nothing claims is denied, and each subscription is a run of its own', async () => {
  const { claude, model, cwd } = await realClaude(({ step }) => (step === 0 ? bash('touch made') : 'Refused.'));
  const run$ = claude.query('Go', { includePartialMessages: false });

  const [first, second] = await Promise.all([all(run$), lastValueFrom(run$.pipe(result()))]);

  expect(existsSync(join(cwd, 'made'))).toBe(false);
  expect(model.requests).toHaveLength(4);
  expect(first.map(({ type }) => type)).not.toContain('stream_event');
  expect(first.find((event) => event.type === 'result')?.session_id).not.toBe(second.sessionId);
});

test('a query waits for its background subagent, and counts what it spent', async () => {
  const { claude, model } = await realClaude(({ prompts, step }) => {
    if (prompts[0] === 'Look around') return { text: 'The helper has looked at it all.', wordDelayMs: 100 };
    return [subagent('Look around', true), 'Waiting.', 'The helper is back.'][step] ?? 'More.';
  });

  const events = await all(claude.query('Delegate'));

  expect(events.map(({ type }) => type).filter((type) => /result|background/.test(type))).toEqual([
    'background',
    'result',
  ]);
  expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({ text: 'The helper is back.' });
  expect(await lastValueFrom(from(events).pipe(cumulativeCost()))).toBeCloseTo(model.requests.length * 0.003, 9);
});

test('a prompt and a system prompt of 300 KB arrive whole, and are not on the command line', async () => {
  const [prompt, systemPrompt] = ['pröm💥pt\u2028'.repeat(25_000), 'system '.repeat(45_000).trim()];
  const argv: string[] = [];
  const { claude, model } = await realClaude(['Read.'], { trace: ({ args }) => argv.push(...args) });

  await claude.ask(`${prompt}end`, { systemPrompt });

  expect(model.requests[0]?.prompt).toBe(`${prompt}end`);
  expect(model.requests[0]?.system).toContain(systemPrompt);
  expect(argv.join(' ').length).toBeLessThan(1000);
});

test('resume goes on and fork branches off, each at the cost of its own turn', async () => {
  const { claude, model } = await realClaude(() => 'Noted.');
  const { sessionId } = await claude.ask('One', { title: 'A title' });

  const fork = await claude.ask('Two', { resume: sessionId, forkSession: true });
  const resumed = await claude.ask('Three', { resume: sessionId, systemPrompt: 'A new system prompt' });

  expect(model.requests.map(({ prompts }) => prompts)).toEqual([['One'], ['One', 'Two'], ['One', 'Three']]);
  expect(model.requests[2]?.system).toContain('A new system prompt');
  expect([fork.costUsd, resumed.costUsd]).toEqual([0.003, 0.003]);
  expect([fork.sessionId === sessionId, resumed.sessionId === sessionId]).toEqual([false, true]);
});
