import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { first, firstValueFrom } from 'rxjs';
import { defineTool } from 'rxclaude';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { BINARY, folderWith } from '../support/cli.js';
import { all, bash, processesIn, realClaude, write } from '../support/client.js';

test('the model, the effort and the permission mode change on a live process', async () => {
  const cwd = folderWith();
  const { claude, model } = await realClaude(['One.', write(join(cwd, 'made.txt')), 'Two.'], { cwd, effort: 'high' });
  const session = claude.session({ onPermission: 'deny' });
  await all(session.send('One'));

  await Promise.all([session.setModel('opus'), session.setEffort('low'), session.setPermissionMode('acceptEdits')]);
  await all(session.send('Two'));

  expect(model.requests[0]?.body).toMatchObject({ output_config: { effort: 'high' } });
  expect(model.requests[1]?.body).toMatchObject({
    model: expect.stringContaining('opus'),
    output_config: { effort: 'low' },
  });
  expect(existsSync(join(cwd, 'made.txt'))).toBe(true);
  await expect(session.setPermissionMode('bypassPermissions')).rejects.toThrow(/RXCLAUDE_ALLOW_BYPASS/);
  await expect(session.setEffort('great' as never)).rejects.toMatchObject({ code: 'invalid_options' });
});

test('rewindFiles puts back what a prompt changed', async () => {
  const cwd = folderWith();
  const file = join(cwd, 'made.txt');
  const { claude } = await realClaude([write(file), 'Made.'], {
    cwd,
    allowedTools: ['Write'],
    enableFileCheckpointing: true,
  });
  const session = claude.session();
  session.submit('Make it', { id: 'first' });
  await firstValueFrom(session.state$.pipe(first(({ turns }) => turns.length > 0)));

  expect(await session.rewindFiles('first', { dryRun: true })).toMatchObject({ canRewind: true, filesChanged: [file] });
  expect(existsSync(file)).toBe(true);
  await session.rewindFiles('first');
  expect(existsSync(file)).toBe(false);
});

test('context usage and MCP status need no turn, and the status holds no secret', async () => {
  const { claude, model } = await realClaude([], {
    mcpServers: { dead: { command: '/bin/false', optional: true, env: { TOKEN: 'made-up-secret' } } },
  });
  const session = claude.session();

  expect((await session.contextUsage()).totalTokens).toBeGreaterThan(0);
  await expect.poll(() => session.mcpStatus()).toMatchObject([{ name: 'dead', status: 'failed' }]);
  expect(JSON.stringify(await session.mcpStatus())).not.toContain('made-up-secret');
  await expect(session.reconnectMcpServer('missing')).rejects.toMatchObject({ code: 'command_failed' });
  await expect(session.setMcpServers({ other: { command: '/bin/false' } })).rejects.toThrow(/"other" did not connect/);
  await session.setMcpServers({ live: { command: BINARY, args: ['mcp', 'serve'] } });
  await expect.poll(() => session.mcpStatus()).toContainEqual({ name: 'live', status: 'connected' });
  expect(model.requests).toEqual([]);

  await session.close();
  await expect(session.contextUsage()).rejects.toThrow(/closed/);
});

test('setMcpServers removes the servers of the option, and leaves the host tools', async () => {
  let calls = 0;
  const tool = defineTool({ name: 'count', description: 'Counts', input: z.object({}), run: () => ++calls });
  const { claude } = await realClaude([{ tools: [{ name: tool.toolName, input: {} }] }, 'Done.'], {
    hostTools: [tool],
    mcpServers: { old: { command: '/bin/false', optional: true } },
  });
  const session = claude.session();
  await expect.poll(() => session.mcpStatus()).toContainEqual(expect.objectContaining({ name: 'old' }));

  await session.setMcpServers({});
  await all(session.send('Count'));

  expect(await session.mcpStatus()).toEqual([{ name: 'host', status: 'connected' }]);
  expect(calls).toBe(1);
  await expect(session.setMcpServers({ host: { command: 'x' } })).rejects.toMatchObject({ code: 'invalid_options' });
});

test('stopTask ends a background command', async () => {
  const { claude, cwd } = await realClaude(
    ({ step }) => (step ? 'Fine.' : bash('sleep 600', { run_in_background: true })),
    {
      allowedTools: ['Bash'],
    },
  );
  const session = claude.session();
  const isSleeping = () => processesIn(cwd).some(({ argv }) => argv.startsWith('sleep'));
  const events = await all(session.send('Start it'));
  const task = events.find((event) => event.type === 'system' && event.subtype === 'task_started');
  await expect.poll(isSleeping).toBe(true);

  await session.stopTask(task!.task_id);

  await expect.poll(isSleeping).toBe(false);
});
