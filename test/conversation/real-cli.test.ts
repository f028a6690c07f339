import { slash, toConversation } from 'rxclaude';
import { firstValueFrom, lastValueFrom } from 'rxjs';
import { expect, test } from 'vitest';
import { all, bash, processesIn, realClaude, subagent } from '../support/client.js';
import { outline } from './support.js';

test('a cut stream is shown and taken back, and a subagent is under its call', async () => {
  const script = [
    { text: 'Lost words', fault: 'cut' } as const,
    subagent('Look', false),
    bash('echo hi'),
    'Seen',
    'Done',
  ];
  const { claude } = await realClaude(script, { forwardSubagentText: true });
  const states = await all(claude.query('Go').pipe(toConversation()));
  expect(states.flatMap(outline)).toContain('assistant: Lost ');
  expect(outline(states.at(-1)!)).toEqual([
    'user: Go',
    'assistant: Agent completed [assistant: Bash completed; assistant: Seen]',
    'assistant: Done',
  ]);
});

test('a running call ends as interrupted, and compacting and clearing show', async () => {
  const { claude, cwd } = await realClaude([bash('sleep 1 && tail -f /dev/null'), 'Fine', 'A summary'], {
    allowedTools: ['Bash'],
  });
  const session = claude.session();
  const now = () => firstValueFrom(session.state$);
  session.submit('Wait');
  await expect.poll(() => processesIn(cwd).some(({ argv }) => argv.startsWith('tail'))).toBe(true);
  await session.interrupt();
  expect([(await now()).status, ...outline(await now())]).toEqual([
    'interrupted',
    'user: Wait',
    'assistant: Bash interrupted',
  ]);

  await lastValueFrom(session.send('Hi'));
  await lastValueFrom(session.send(slash('compact')));
  expect(outline(await now()).slice(2)).toEqual([
    'user: Hi',
    'assistant: Fine',
    'user: /compact',
    'system: compaction',
  ]);
  await lastValueFrom(session.send(slash('clear')));
  expect(await now()).toMatchObject({ status: 'idle', messages: [], costUsd: 0.009 });
});

test('a reopened session has the calls, the tokens and the cost that it had', async () => {
  const script = [{ text: 'Trying.', ...bash('touch denied') }, bash('ls missing'), 'Done'];
  const { claude } = await realClaude(script, { onPermission: 'deny' });
  const session = claude.session();
  await lastValueFrom(session.send('Go'));
  const live = await firstValueFrom(session.state$);
  await session.close();

  const reopened = await firstValueFrom(claude.session({ id: session.id }).state$);
  expect(outline(reopened)).toEqual([
    'user: Go',
    'assistant: Trying. | Bash denied',
    'assistant: Bash failed',
    'assistant: Done',
  ]);
  expect(reopened).toMatchObject({ usage: live.usage, costUsd: live.costUsd, turns: [] });
  expect(reopened.usage.outputTokens).toBe(300);
});
