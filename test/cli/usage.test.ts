import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { nearMiss } from '../../src/cli/near-miss.js';
import { credentialsFile } from '../commands/support.js';
import { folderWith, ROOT } from '../support/cli.js';
import { bundled, start } from './support.js';

const main = bundled('src/cli/main.ts');
const CAP = 'CLAUDE_CODE_MAX_OUTPUT_TOKENS=200000';

const withNoCli = (args: string[], env: object = {}) =>
  start(main, args, { env: { RXCLAUDE_BINARY: join(folderWith(), 'claude'), ...env } });

describe('--trace', () => {
  test('shows the variables, then the command, then the error, all on stderr (cases 1 and 6)', async () => {
    const { stdout, stderr, exitCode } = await withNoCli(['--trace', 'Fix bug']);
    expect(stderr).toMatch(
      new RegExp(`^# prompt: Fix bug\n.*${CAP} .*env -u CLAUDECODE \\S+ --print .*error: Cannot find`, 's'),
    );
    expect([stdout, exitCode]).toEqual(['', 1]);
  });

  test.each([
    [2, ['--dry-run', 'Fix bug'], true],
    [3, ['--trace', '--dry-run', 'Fix bug'], true],
    [4, ['--trace', '--dry-run'], false],
  ])('a dry run shows one command, on stdout (case %i)', async (_, args, isPrint) => {
    const { stdout, stderr, exitCode } = await withNoCli(args);
    expect(stdout.match(/^env -u CLAUDECODE /gm)).toHaveLength(1);
    expect([stdout.includes('--print'), stderr, exitCode]).toEqual([isPrint, '', 0]);
  });

  test('is in the help, which beats a bad flag (case 5)', async () => {
    const expected = { stdout: expect.stringMatching(/refresh.*--trace/s), stderr: '', exitCode: 0 };
    expect(await withNoCli(['--max-turns', 'many', '--help'])).toMatchObject(expected);
  });

  test.each([
    [7, 'isolated', ['Fix bug'], '30s\n# prompt: Fix bug', /^env .* --print .*--no-session-persistence/m],
    [8, 'refresh', [], '45s', /^env .* auth status$/m],
  ])('shows an isolated command, and no token (case %i)', async (_, name, message, timeout, command) => {
    const { path } = credentialsFile();
    const { stdout, stderr, exitCode } = await withNoCli([name, '--creds', path, '--trace', ...message]);
    expect(stderr).toContain(`# rxclaude ${name}\n# creds: ${path}\n# timeout: ${timeout}\n`);
    expect(stderr).toContain(CAP);
    expect(stderr).toMatch(command);
    expect(stderr).not.toMatch(/made-up|dangerously|bypass/);
    expect([stdout, exitCode]).toEqual(['', 1]);
  });
});

test('flags beat their variables, and reach the command', async () => {
  const line = `ask --model a --effort low --max-turns 0 --max-tokens 9 --no-persist --dir /x --session-dir /y -r a.jsonl`;
  const rules = ['--allowed-tools', 'Read,Bash(git log, too) Edit', '--tools', ''];
  const env = { RXCLAUDE_MODEL: 'b', RXCLAUDE_DRY_RUN: '1', RXCLAUDE_CHROME: '0', RXCLAUDE_ADD_DIR: '/z' };
  const { stdout } = await withNoCli([...line.split(' '), ...rules, 'One\nrm two sk-ant-0123456789'], env);
  expect(stdout).toMatch(/^# prompt: One rm two sk-ant-\*\*\*\n/);
  for (const part of [
    ...['--model=a --effort=low --tools= ', `--allowed-tools=Read '--allowed-tools=Bash(git log, too)' `],
    ...['--resume=a.jsonl --no-session-persistence --add-dir=/z', 'cd /x', 'CONFIG_DIR=/y', 'OUTPUT_TOKENS=9 '],
  ]) {
    expect(stdout).toContain(part);
  }
  expect(stdout).not.toMatch(/chrome|max-turns/);
});

test.each([
  [['isolate', 'Hi'], 'Did you mean `rxclaude isolated`?'],
  [['--dry-run', 'ps'], 'Did you mean `rxclaude ps`?'],
  [['-p'], 'message is missing'],
  [[], 'message is missing'],
  [['--interactive'], 'needs a person at a terminal'],
  [['--interactive', 'Hi'], 'takes no message'],
  [['--timeout', 'soon', 'Hi'], 'must be a number'],
  [['--permission-mode', 'bypassPermissions', 'Hi'], 'RXCLAUDE_ALLOW_BYPASS'],
  [['--output-file', 'none/out', 'Hi'], 'none'],
  [['--output-file', '.', 'Hi'], 'is a folder'],
  [['--file', '/', 'Hi'], 'Cannot read /:'],
  [['--file', '/dev/null', 'Hi'], '/dev/null is empty'],
  [['refresh'], '.credentials.json'],
])('%j exits 1 with "%s"', async (args, words) => {
  expect(await withNoCli(args)).toMatchObject({ stdout: '', stderr: expect.stringContaining(words), exitCode: 1 });
});

test('--version is that of the package', async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await withNoCli(['--version'])).toMatchObject({ stdout: `${version}\n`, exitCode: 0 });
});

test('a near miss is one edit from a command with its initial, or four letters of one', () => {
  const meant = (word: string) => nearMiss(word, ['run', 'refresh']);
  expect(['rn', 'runs', 'ran', 'rnu', 'refr'].map(meant)).toEqual(['run', 'run', 'run', 'run', 'refresh']);
  expect(['fun', 'ref', 'running', 'run it', ''].filter(meant)).toEqual([]);
});
