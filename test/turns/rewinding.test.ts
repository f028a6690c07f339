import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ofType } from 'rxclaude';
import type { ModelRequest } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { bash, clisIn, processesIn, realClaude, write } from '../support/client.js';
import { answerTo, outline, stateWhen, turnsOver } from './support.js';

const echo = ({ prompt }: ModelRequest) => `Re: ${prompt}`;

test('a prompt that is submitted right after a rewind waits for it, and needs a new id', async () => {
  const { claude } = await realClaude(echo);
  const session = claude.session();
  session.submit('one', { id: 'first' });
  await turnsOver(session, 1);

  const rewound = session.rewind('first');
  const answered = answerTo(session, 'edited');
  await Promise.all([rewound, answered]);

  expect(outline(await stateWhen(session))).toEqual(['edited', 'Re: edited']);
  await expect(session.submit('again', { id: 'first' })).rejects.toThrow(/new id/);
});

test('a prompt that was stopped before it was sent can be rewound to, and past', async () => {
  const { claude } = await realClaude(echo);
  const session = claude.session({ idleMs: 0 });
  session.submit('one', { id: 'one' });
  await turnsOver(session, 1);
  session.submit('typo', { id: 'typo' });
  await stateWhen(session, (state) => outline(state).includes('typo'));
  await session.interrupt();

  await session.rewind('typo');
  expect(outline(await stateWhen(session))).toEqual(['one', 'Re: one']);
  await session.rewind('one');
  expect(outline(await stateWhen(session))).toEqual([]);
});

test('a rewind in a fork that has had no turn outlasts its process', async () => {
  const { claude, model, cwd } = await realClaude(echo);
  const source = claude.session();
  for (const id of ['one', 'two']) source.submit(id, { id });
  await turnsOver(source, 2);
  await source.close();
  const fork = claude.session({ resume: source.id, forkSession: true, idleMs: 1 });

  await fork.rewind('two');
  await expect.poll(() => clisIn(cwd)).toEqual([]);
  await answerTo(fork, 'edited');

  expect(model.requests.at(-1)?.prompts).toEqual(['one', 'edited']);
});

test('a rewind stops the background commands of the turns that it drops', async () => {
  const serve = bash('sleep 602', { run_in_background: true });
  const { claude, cwd } = await realClaude([serve, 'Started.'], { allowedTools: ['Bash'] });
  const session = claude.session();
  session.submit('Serve', { id: 'serve' });
  await turnsOver(session, 1);

  await session.rewind('serve');

  await expect.poll(() => processesIn(cwd).length).toBe(1);
  expect(await stateWhen(session)).toMatchObject({ messages: [], status: 'idle' });
});

test('a drain lets a rewind put its files back', async () => {
  const cwd = folderWith();
  const { claude } = await realClaude([write(join(cwd, 'a')), 'Done.'], { cwd, allowedTools: ['Write'] });
  const session = claude.session({ enableFileCheckpointing: true });
  session.submit('Write', { id: 'write' });
  await turnsOver(session, 1);
  session.events$.pipe(ofType('rewound')).subscribe(() => void claude.drain());

  await session.rewind('write', { files: true });

  expect(existsSync(join(cwd, 'a'))).toBe(false);
});

test('the id of a rewound prompt is refused by name after a restart too', async () => {
  const { claude } = await realClaude(echo);
  const before = claude.session();
  for (const id of ['first', 'second']) before.submit(id, { id });
  await turnsOver(before, 2);
  await before.rewind('second');
  await before.close();

  const session = claude.session({ id: before.id });
  session.submit('Edited', { id: 'second' });

  expect((await stateWhen(session, ({ error }) => error)).error?.message).toContain('a new id');
});
