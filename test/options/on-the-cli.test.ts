import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { from, lastValueFrom } from 'rxjs';
import { result, type ClaudeEvent } from 'rxclaude';
import { expect, test } from 'vitest';
import { BINARY, folderWith } from '../support/cli.js';
import { all, bash, realClaude } from '../support/client.js';

const initOf = (events: ClaudeEvent[]) => events.find((event) => event.type === 'system' && event.subtype === 'init');

test('the options for the model reach its request', async () => {
  const { claude, model } = await realClaude(['Fine.']);

  await claude.ask('Hi', {
    effort: 'low',
    thinking: { type: 'disabled' },
    systemPrompt: 'The system prompt',
    appendSystemPrompt: 'and its tail',
    maxOutputTokens: 1234,
    extraBody: { top_k: 3 },
    betas: ['context-1m-2025-08-07'],
    tools: ['Read', 'Bash'],
    disallowedTools: ['Bash'],
  });

  const [request] = model.requests;
  expect(request?.body).toMatchObject({ max_tokens: 1234, top_k: 3, output_config: { effort: 'low' } });
  expect(request?.body).not.toMatchObject({ thinking: { type: 'adaptive' } });
  expect(request?.system).toMatch(/The system prompt[^]*and its tail/);
  expect(request?.headers['anthropic-beta']).toContain('context-1m');
  expect(request?.tools).toEqual(['Read']);
});

test('agents, MCP servers and plugins are loaded, and every other flag is one that the CLI knows', async () => {
  const server = { command: BINARY, args: ['mcp', 'serve'] };
  const files = folderWith({
    'mcp.json': JSON.stringify({ mcpServers: { from_file: server } }),
    'plugin/.claude-plugin/plugin.json': '{"name":"sample"}',
  });
  const { claude } = await realClaude(() => 'Fine.');
  const prompt = 'long '.repeat(60_000);

  const events = await all(
    claude.query('Hi', {
      agents: { reviewer: { description: 'Reviews', prompt } },
      agent: 'reviewer',
      mcpServers: { inline: server },
      mcpConfig: [join(files, 'mcp.json')],
      plugins: [{ type: 'local', path: join(files, 'plugin') }],
      additionalDirectories: [files],
      fallbackModel: ['haiku'],
      debugFile: join(files, 'debug.log'),
      ...{ hermetic: true, includeHookEvents: true, forwardSubagentText: true, replayUserMessages: true },
      ...{ brief: true, chrome: false, autoCompact: 'auto', disableSlashCommands: true, promptSuggestions: false },
      ...{ thinking: { type: 'enabled', budgetTokens: 2000 }, maxTurns: 3, maxBudgetUsd: 1, backgroundTasks: false },
    }),
  );

  expect(initOf(events)).toMatchObject({
    agents: expect.arrayContaining(['reviewer']),
    mcp_servers: expect.arrayContaining(['inline', 'from_file'].map((name) => expect.objectContaining({ name }))),
    plugins: expect.arrayContaining([expect.objectContaining({ name: 'sample' })]),
  });
  expect(await lastValueFrom(from(events).pipe(result()))).toMatchObject({ text: 'Fine.' });
  expect(readFileSync(join(files, 'debug.log'), 'utf8')).not.toContain('scripted-model-key');
});

test('restricted and safeMode keep the go-ahead', async () => {
  const { claude, model } = await realClaude(['Fine.']);

  expect(await claude.ask('Hi', { restricted: true, safeMode: true })).toMatchObject({ text: 'Fine.' });

  expect(model.requests[0]?.tools).not.toContain('Bash');
});

test('tool rules apply, also with commas and inner brackets', async () => {
  const commands = ['touch a,b', 'touch "c(d)"', 'touch other'];
  const { claude, cwd } = await realClaude([...commands.map((command) => bash(command)), 'Done.']);

  await claude.ask('Go', { allowedTools: ['Bash(touch a,b)', 'Bash(touch "c(d)")', 'Bash(echo \\) Bash e)'] });

  expect(readdirSync(cwd)).toEqual(['a,b', 'c(d)']);
});

test('a session in a worktree stays in that one worktree over its processes', async () => {
  const { claude, cwd } = await realClaude(() => 'Fine.');
  execFileSync('sh', ['-c', 'git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m t'], {
    cwd,
  });
  const session = claude.session({ worktree: true, idleMs: 0 });

  const [first, second] = [initOf(await all(session.send('One'))), initOf(await all(session.send('Two')))];

  expect(first?.cwd).toContain(join(cwd, '.claude/worktrees'));
  expect(second?.cwd).toBe(first?.cwd);
});

test('configDir moves the transcripts, and continue takes up the latest', async () => {
  const configDir = folderWith();
  const { claude, model } = await realClaude(() => 'Fine.', { configDir });

  await claude.ask('One');
  await claude.ask('Two', { continue: true });

  expect(existsSync(join(configDir, 'projects'))).toBe(true);
  expect(model.requests[1]?.prompts).toEqual(['One', 'Two']);
});

test('a sandbox that cannot start, or that is mistyped, is an error and not a run without it', async () => {
  // The sandbox needs programs from PATH.
  const { claude, model } = await realClaude([], { env: { PATH: folderWith() } });

  for (const sandbox of [{ enabled: true }, { enabled: true, failIfUnavailable: false, excludedCommands: 5 }]) {
    await expect(claude.ask('Hi', { sandbox })).rejects.toMatchObject({
      code: 'invalid_options',
      message: expect.stringMatching(/sandbox/),
    });
  }

  expect(model.requests).toEqual([]);
});

test('title names the conversation', async () => {
  const { claude, model } = await realClaude(['Fine.']);

  const { sessionId } = await claude.ask('Hi', { title: 'A name' });

  const projects = join(model.env.CLAUDE_CONFIG_DIR, 'projects');
  const transcript = join(projects, readdirSync(projects)[0]!, `${sessionId}.jsonl`);
  expect(readFileSync(transcript, 'utf8')).toContain('"customTitle":"A name"');
});
