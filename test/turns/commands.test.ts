// Slash commands and skills, whose turns do not go as a prompt's do.
import { lastValueFrom, NEVER, of, toArray } from 'rxjs';
import { createBudget, slash, turnResults } from 'rxclaude';
import type { ModelScript } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { killClisIn, logIn } from '../failure/support.js';
import { folderWith } from '../support/cli.js';
import { bash, clisIn, realClaude, subagent } from '../support/client.js';
import { answerTo, stateWhen } from './support.js';

const RETRY = { retry: { count: 2, initialMs: 0 } };

function withForkedSkill(script: ModelScript) {
  const cwd = folderWith({
    '.claude/skills/apart/SKILL.md': '---\ndescription: Works apart\ncontext: fork\n---\nDo it',
  });
  return realClaude(script, { cwd, settingSources: ['project'], allowedTools: ['Bash'], apiRetries: 0 });
}

test.for([
  [{ status: 500 }, 'server'],
  [{}, 'incomplete'],
] as const)('a forked skill whose model gives %o fails as %s', async ([reply, code]) => {
  const { claude } = await withForkedSkill(() => reply);

  await expect(claude.ask(slash('apart'))).rejects.toMatchObject({ code });
});

test.for(['apart', 'compact'])('/%s fails as stalled when its own request gets no answer', async (command) => {
  const { claude } = await withForkedSkill(({ prompt }) => (prompt === 'Hello' ? 'Hello.' : NEVER));
  const { sessionId: resume } = await claude.ask('Hello');

  await expect(claude.ask(slash(command), { resume, stallMs: 1500 })).rejects.toMatchObject({ code: 'stalled' });
});

test('a retry runs a forked skill again, as long as none of its tools has run', async () => {
  const { claude, model } = await withForkedSkill([{ status: 500 }, 'Done apart.']);

  expect((await claude.ask(slash('apart'), RETRY)).text).toBe('Done apart.');
  expect(model.requests[1]?.prompt).toContain('Do it');
});

test.for(['a crash', 'an API error'])('after %s it is not retried once a tool has run', async (fault) => {
  const { claude, cwd } = await withForkedSkill(({ step }) => {
    if (step === 0) return bash('echo x >> log');
    return fault === 'a crash' ? (killClisIn(cwd), NEVER) : { status: 500 };
  });

  await expect(claude.ask(slash('apart'), RETRY)).rejects.toMatchObject({ toolsRan: true });
  expect(logIn(cwd)).toEqual(['x']);
});

test('an unknown command fails its own turn, and leaves the process and its history', async () => {
  const { claude, cwd } = await realClaude(({ prompts }) => prompts.join('+'), { persistSession: false });
  const session = claude.session();
  await answerTo(session, 'One');
  const processes = clisIn(cwd);

  await expect(answerTo(session, slash('nope'))).rejects.toMatchObject({ code: 'invalid_options' });
  expect([(await answerTo(session, 'Two')).text, clisIn(cwd)]).toEqual(['One+Two', processes]);

  const turns = await lastValueFrom(claude.duplex(of('One', slash('nope'), 'Two')).pipe(turnResults(), toArray()));
  expect(turns.map(({ status }) => status)).toEqual(['completed', 'failed', 'completed']);
});

test('what /model and /effort have set carries over to the next process', async () => {
  const { claude, model } = await realClaude(() => 'Fine.');
  const session = claude.session({ idleMs: 0 });

  for (const prompt of [slash('model', 'claude-opus-4-6'), slash('effort', 'low'), 'Go'])
    await answerTo(session, prompt);

  expect(model.requests.at(-1)).toMatchObject({ model: 'claude-opus-4-6', body: { output_config: { effort: 'low' } } });
});

test('a forked skill that cannot be retried stops its subagents', async () => {
  const { claude } = await withForkedSkill(({ prompts, step }) =>
    prompts[0] === 'Look' ? NEVER : step === 0 ? subagent('Look', true) : { status: 500 },
  );
  const session = claude.session(RETRY);

  await expect(answerTo(session, slash('apart'))).rejects.toMatchObject({ code: 'server' });

  await stateWhen(session, ({ tasks }) => tasks.every(({ status }) => status !== 'running'));
});

test('a forked skill runs under a cap that has room for one request, and its answer is delivered', async () => {
  const { claude } = await withForkedSkill(['Done apart.']);

  expect((await claude.ask(slash('apart'), { budget: createBudget({ usd: 0.002 }) })).text).toBe('Done apart.');
});

test('a forked skill gives no structured output, which is a schema error, while a local command needs none', async () => {
  const { claude } = await withForkedSkill(['Done apart.']);
  const session = claude.session({ schema: z.object({ n: z.number() }) });

  await expect(answerTo(session, slash('apart'))).rejects.toMatchObject({ code: 'schema' });
  expect((await answerTo(session, slash('cost'))).status).toBe('completed');
});
