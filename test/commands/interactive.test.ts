import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { QueryOptions } from 'rxclaude';
import { expect, test } from 'vitest';
import { bundled, onTerminal, start, workplace } from '../cli/support.js';
import { MODEL } from '../support/cli.js';

const program = bundled('test/commands/hand-over.ts');

test('interactive hands over the terminal, and its texts travel in private files', async () => {
  const place = await workplace(() => 'Scripted greeting');
  const options: QueryOptions = {
    model: MODEL,
    title: 'My title',
    systemPrompt: 'private-system',
    appendSystemPrompt: 'private-appended',
    agents: { helper: { description: 'private-agent: a --- b #1', prompt: 'Help.', tools: ['Read'] } },
    mcpServers: { a: { command: 'sh', args: ['-c', 'echo "$A" > from-server'], env: { A: 'private-env' } } },
  };
  const terminal = onTerminal(program, [JSON.stringify(options)], place);
  await terminal.shows('My title');

  const args: string[] = JSON.parse(/ARGS (.*)/.exec(terminal.written())![1]!);
  const config = args.find((arg) => arg.startsWith('--mcp-config='))!.split('=')[1]!;
  expect(args.join()).not.toContain('private-');
  expect([statSync(dirname(config)).mode & 0o777, statSync(config).mode & 0o777]).toEqual([0o700, 0o600]);
  await expect.poll(() => readFileSync(join(place.cwd, 'from-server'), 'utf8')).toBe('private-env\n');

  terminal.type('Good morning');
  await terminal.shows('Good morning');
  terminal.type('\r');
  await terminal.shows('Scripted greeting');
  const request = place.model.requests.find(({ tools }) => tools.length > 0)!;
  expect(request.system).toMatch(/private-system.*private-appended/s);
  expect(JSON.stringify(request.body)).toContain('rxclaude:helper: private-agent: a --- b #1 (Tools: Read)');

  terminal.type('/exit');
  await terminal.shows('Exit the');
  terminal.type('\r');
  expect(await terminal.exitCode()).toBe(0);
  expect(existsSync(dirname(config))).toBe(false);
});

test("mcp.serve answers on the host's own stdin and stdout", async () => {
  const params = { protocolVersion: '2024-11-05', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params })}\n`;
  const { stdout, exitCode } = await start(program, [], { ...(await workplace([])), input });
  expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: { capabilities: { tools: {} } } });
  expect(exitCode).toBe(0);
});
