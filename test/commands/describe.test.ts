import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { createBudget, createClaude, formatCommand, type Command, type QueryOptions } from 'rxclaude';
import { expect, test } from 'vitest';
import { folderWith } from '../support/cli.js';
import { fakeClient } from './support.js';

const AWKWARD = ["it's", "''", "'", '"$HOME" `id` $(id)', 'a  b\nc', '\\', '*', '~', '#', '!', '-n', 'é😀', ''];

/** A program that prints its folder, the variable X and its arguments, each ended by a null byte. */
function echo(name = 'echo') {
  const file = join(folderWith({ [name]: `#!/bin/sh\nprintf '%s\\0' "$PWD" "$X" "$@"` }), name);
  chmodSync(file, 0o755);
  return file;
}

const pasted = (command: Command) =>
  execFileSync('sh', { input: formatCommand(command), encoding: 'utf8' })
    .split('\0')
    .slice(0, -1);

test.each([true, false, ['PATH', 'UNSET']])('a description runs in sh as it stands (inheritEnv: %j)', (inheritEnv) => {
  const cwd = join(folderWith({ "it's a $dir/file": '' }), "it's a $dir");
  const env = { X: AWKWARD.join(' '), 'not a name': '1' };
  const claude = createClaude({ binary: echo("a=b c'"), cwd, env, inheritEnv });
  const command = claude.describe('Hi', { tools: [], additionalDirectories: AWKWARD.filter(Boolean) });
  expect(pasted(command)).toEqual([cwd, env.X, ...command.args]);
});

test('any arguments survive the shell', () => {
  const arg = fc.string({ unit: fc.constantFrom(...AWKWARD, ' ', 'a'), maxLength: 5 });
  const args = [...AWKWARD, ...fc.sample(arg, { seed: 1, numRuns: 500 })];
  expect(pasted({ file: echo(), args, env: {}, inheritEnv: true, unsetEnv: [] }).slice(2)).toEqual(args);
});

test('a description starts nothing, holds no secret or prompt, and is what a query traces', async () => {
  const traced: Command[] = [];
  const claude = createClaude({
    binary: join(folderWith(), 'missing'),
    env: { ANTHROPIC_API_KEY: 'secret-key', HTTPS_PROXY: 'http://me:secret-word@127.0.0.1:1' },
    systemPrompt: 'secret-system',
    mcpServers: { a: { command: 'x', env: { A: 'secret-env' } } },
    trace: (command) => traced.push(command),
  });
  const commands = [claude.describe('secret-prompt'), claude.describeInteractive()];
  expect(traced).toEqual([]);
  expect(JSON.stringify(commands)).not.toContain('secret-');
  expect(formatCommand(commands[0]!)).toMatch(/^ANTHROPIC_API_KEY='\*\*\*' .*^env -u CLAUDECODE /ms);
  await expect(claude.ask('secret-prompt')).rejects.toMatchObject({ code: 'binary_not_found' });
  expect(traced).toEqual([commands[0]]);
});

test.each<QueryOptions>([
  { hooks: { PreToolUse: [{ hooks: [() => ({})] }] } },
  { budget: createBudget({ usd: 1 }) },
  { sealed: true },
  { onPermission: () => ({ behavior: 'allow' }) },
  { maxTurns: 1 },
  { maxToolCalls: 0 },
  { persistSession: false },
])("interactive refuses a guard that it cannot keep, also the client's (%#)", async (options) => {
  const [key] = Object.keys(options);
  await expect(fakeClient().claude.interactive(options)).rejects.toThrow(`"${key}"`);
  await expect(fakeClient({}, options).claude.interactive()).rejects.toThrow(`"${key}"`);
});

test("interactive refuses a query's option when it is given one, and not as a default", async () => {
  const options = { retry: { count: 1 }, includeHookEvents: true };
  await expect(fakeClient().claude.interactive(options)).rejects.toThrow('"retry"');
  await expect(fakeClient().claude.interactive({ permissionMode: 'bypassPermissions' })).rejects.toThrow('BYPASS');
  const { claude, calls } = fakeClient({}, options);
  expect(await claude.interactive()).toBe(0);
  expect(calls[0]?.command.args).toEqual(['--permission-mode=default', '--setting-sources=user']);
});
