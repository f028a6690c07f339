import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { bash, realClaude, subagent } from '../support/client.js';
import { stateWhen, turnsOver, until } from '../turns/support.js';
import { outline, partsOf } from './support.js';

test("a background command's last lines reach liveOutput", async () => {
  const command = bash(`echo one; ${until('go')}; echo two`, { run_in_background: true });
  const { claude, cwd } = await realClaude([command, 'Started', 'Over'], { allowedTools: ['Bash'] });
  const session = claude.session();
  session.submit('Go');
  await stateWhen(session, (state) => partsOf(state, 'tool')[0]?.liveOutput);
  writeFileSync(join(cwd, 'go'), '');
  const state = await turnsOver(session, 2);
  expect(partsOf(state, 'tool')[0].liveOutput).toContain('two');
});

test("a session shows a foreground subagent's text by default", async () => {
  const { claude } = await realClaude([subagent('Look', false), { text: 'Inner', ...bash('echo hi') }, 'Seen', 'Done']);
  const session = claude.session();
  session.submit('Go');
  expect(outline(await turnsOver(session, 1))[1]).toContain('Inner');
});

test('info.mcpServers follows setMcpServers', async () => {
  const forms = { command: process.execPath, args: [join(ROOT, 'test/web/form-server.js')] };
  const { claude } = await realClaude(['Hi']);
  const session = claude.session({ mcpServers: { forms } });
  session.submit('Go');
  await turnsOver(session, 1);
  await session.setMcpServers({});
  expect((await stateWhen(session)).info.mcpServers).toEqual([]);
});
