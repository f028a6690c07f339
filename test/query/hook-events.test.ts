import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOOK_EVENTS as OFFICIAL_EVENTS } from '@anthropic-ai/claude-agent-sdk';
import { slash, type HookInput, type Hooks } from 'rxclaude';
import type { ModelRequest } from 'rxclaude/testing';
import { expect, test } from 'vitest';
import { HOOK_EVENTS } from '../../src/options/hooks.js';
import { folderWith, ROOT } from '../support/cli.js';
import { all, bash, outcomeOf, realClaude, subagent } from '../support/client.js';

const call = (name: string, input: object = {}) => ({ tools: [{ name, input }] });

const ASKING_SERVER = `
  import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
  import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
  const server = new McpServer({ name: 'asker', version: '1' });
  server.registerTool('ask', {}, async () => {
    await server.server.elicitInput({ message: 'Well?', requestedSchema: { type: 'object', properties: {} } });
    return { content: [] };
  });
  await server.connect(new StdioServerTransport());`;

test('the hook events are called', async () => {
  const cwd = folderWith({ 'CLAUDE.md': 'Hi', '.claude/settings.json': '{}', '.claude/commands/hi.md': '!`echo hi`' });
  const seen = new Set<string>();
  function hook(input: HookInput) {
    seen.add(input.hook_event_name);
    if (input.hook_event_name === 'WorktreeCreate') return { hookSpecificOutput: { worktreePath: folderWith() } };
    if (input.hook_event_name === 'Elicitation') return { hookSpecificOutput: { action: 'accept', content: {} } };
    return {};
  }
  const script = [
    ...[bash('touch a && false'), subagent('Help', false), 'Helped.', call('mcp__asker__ask')],
    ...[
      call('TaskCreate', { subject: 'A', description: 'B' }),
      call('TaskUpdate', { taskId: '1', status: 'completed' }),
    ],
    ...[call('EnterWorktree'), call('ExitWorktree', { action: 'remove', discard_changes: true }), 'Done.'],
    ...['Hello.', 'A summary.'],
  ];
  function reply({ prompt, index }: ModelRequest) {
    if (prompt.endsWith('Sleep')) return bash('sleep 60');
    return script[index] ?? { status: 400 };
  }
  const serve = ['-c', 'cd "$0" && exec "$@"', ROOT, process.execPath, '--input-type=module', '-e', ASKING_SERVER];
  const { claude } = await realClaude(reply, {
    cwd,
    settingSources: ['project'],
    allowedTools: ['EnterWorktree', 'ExitWorktree'],
    mcpServers: { asker: { command: 'sh', args: serve } },
    onElicitation: () => ({ action: 'accept', content: {} }),
    onPermission: () => ({ behavior: 'allow' }),
    hooks: Object.fromEntries(
      HOOK_EVENTS.map((name) => [name, [{ hooks: [hook], ...(name.startsWith('Session') && { matcher: 'clear' }) }]]),
    ),
  });
  const session = claude.session();

  for (const prompt of ['Go', slash('hi'), slash('compact'), slash('clear')]) await all(session.send(prompt));
  await outcomeOf(session.send('Fail'));
  writeFileSync(join(cwd, '.claude/settings.json'), '{"env":{"A":"1"}}');
  await session.setModel('haiku');
  seen.delete('PreToolUse');
  session.submit('Sleep');
  await expect.poll(() => seen).toContain('PreToolUse');
  await session.interrupt();

  // These need auto mode, an agent team, and a control that the library does not send.
  await expect
    .poll(() => HOOK_EVENTS.filter((event) => !seen.has(event)))
    .toEqual(['PermissionDenied', 'TeammateIdle', 'DirectoryAdded']);
});

test("each of the official SDK's events is taken, or refused since the CLI would not call it", async () => {
  const { claude } = await realClaude([]);
  const others = OFFICIAL_EVENTS.filter((event) => !HOOK_EVENTS.some((ours) => ours === event));
  const hooksFor = (event: string): Hooks => ({ [event]: [{ hooks: [() => ({})] }] });

  expect(others).toEqual(['Setup', 'CwdChanged', 'FileChanged']);
  for (const event of others) {
    await expect(claude.ask('Hi', { hooks: hooksFor(event) })).rejects.toThrow(`calls no callback for ${event}`);
  }
  await expect(claude.ask('Hi', { hooks: hooksFor('WorktreeCreate'), worktree: true })).rejects.toThrow(/not called/);
});
