import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { credentialsFile, offline, REJECTION, RENEWAL } from '../commands/support.js';
import { folderWith } from '../support/cli.js';
import { bundled, onTerminal, start, workplace } from './support.js';

const main = bundled('src/cli/main.ts');

const touch = (name: string) => ({ name: 'Bash', input: { command: `touch ${name}` } });
const HANG = { text: 'Never ends', fault: 'hang' } as const;

test('piped, stdout has only the answer, and a call that needs approval is denied', async () => {
  const notes = Buffer.from('\uFEFFFrom a file', 'utf16le');
  const place = await workplace([{ text: 'Let me see.', tools: [touch('made')] }, 'The answer'], { notes });
  const args = ['Read', '@notes', '--file', 'notes', '--output-file', 'out'];
  const ended = await start(main, args, { ...place, input: 'From stdin' });

  expect(ended).toMatchObject({ stdout: 'The answer\n', stderr: 'Denied: Bash. See --allowed-tools.\n', exitCode: 0 });
  expect(place.model.requests[0]?.prompt).toBe('Read @notes\n\nFrom a file\n\nFrom stdin');
  expect(readFileSync(join(place.cwd, 'out'), 'utf8')).toBe('The answer\n');
  expect(existsSync(join(place.cwd, 'made'))).toBe(false);
});

test('on a terminal it streams, asks about each call in turn, and passes on no escape sequence', async () => {
  const options = ['Red', 'Blue'].map((label) => ({ label, description: 'A colour' }));
  const questions = [{ question: 'Which?', header: 'Colour', options, multiSelect: false }];
  const place = await workplace([
    { text: 'Working \x1b]0;title\x07\x9b2J', tools: [touch('yes'), touch('no')] },
    { tools: [{ name: 'AskUserQuestion', input: { questions } }] },
    'Done',
  ]);
  const terminal = onTerminal(main, ['Go'], place);
  terminal.type('n\n');
  const asked = () => terminal.written().match(/Allow\?|own words/g)?.length;
  for (const [count, reply] of ['y', '', '2'].entries()) {
    await expect.poll(asked).toBe(count + 1);
    terminal.type(`${reply}\n`);
  }

  expect(await terminal.exitCode()).toBe(0);
  expect(['yes', 'no'].map((name) => existsSync(join(place.cwd, name)))).toEqual([true, false]);
  expect(place.model.requests[2]?.toolResults[0]?.text).toContain('"Blue"');
  expect(terminal.written()).toMatch(/Working \\u001b.*\n> Bash .*touch yes.*Done\r\n\$0\.0090, session/s);
  expect(terminal.written()).not.toMatch(/[^\P{Cc}\r\n]/u);
});

test('Ctrl-C at a question stops the run, and the call is not made', async () => {
  const place = await workplace([{ tools: [touch('made')] }]);
  const terminal = onTerminal(main, ['Go'], place);
  await terminal.shows('Allow?');
  terminal.type('\x03');
  expect(await terminal.exitCode()).toBe(130);
  expect([existsSync(join(place.cwd, 'made')), place.model.requests.length]).toEqual([false, 1]);
});

test('a stdin that is never closed holds nothing up, and a stdout that is closed stops the run', async () => {
  const { cwd, env } = await workplace([{ text: 'word '.repeat(10_000), wordDelayMs: 50 }]);
  const running = execa(process.execPath, [main, '--output-format', 'stream-json', 'Go'], { cwd, env, reject: false });
  running.stdout.once('data', () => running.stdout.destroy());
  expect(await running).toMatchObject({ stderr: expect.stringMatching(/^Nothing came on stdin.*$/), exitCode: 141 });
});

test('with no message it hands over the terminal, and passes on the exit code', async () => {
  const place = await workplace([], { 'fake.js': 'process.exit(process.stdin.isTTY && process.stdout.isTTY ? 9 : 1)' });
  const env = { ...place.env, RXCLAUDE_BINARY: join(place.cwd, 'fake.js') };
  expect(await onTerminal(main, [], { ...place, env }).exitCode()).toBe(9);
});

test('--json-schema takes a file and prints the value, for a prompt from stdin', async () => {
  const schema = '\uFEFF{"type":"object","properties":{"n":{"type":"number"}},"required":["n"]}\r\n';
  const place = await workplace([{ tools: [{ name: 'StructuredOutput', input: { n: 4 } }] }, 'Done'], { schema });
  const ended = await start(main, ['--json-schema', 'schema'], { ...place, input: '2 + 2?' });
  expect(ended).toMatchObject({ stdout: '{"n":4}\n', exitCode: 0 });
});

test('--retries goes on after a failure, and stream-json shows each event', async () => {
  const place = await workplace([{ status: 500, headers: { 'x-should-retry': 'false' } }, 'At last']);
  const env = { ...place.env, RXCLAUDE_RETRIES: '1' };
  const { stdout, stderr, exitCode } = await start(main, ['--output-format', 'stream-json', 'Hi'], { ...place, env });
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.find(({ type }) => type === 'result')).toMatchObject({ result: 'At last' });
  expect(stderr).toMatch(/^Retry 1 after server/);
  expect(exitCode).toBe(0);
});

test.each([
  [2, [], { status: 429, headers: { 'x-should-retry': 'false' } }],
  [3, ['--json-schema', '{"type":"object"}'], 'No JSON'],
  [4, ['--timeout', '0.3'], HANG],
])('exits %i, with nothing on stdout', async (exitCode, args, reply) => {
  const ended = await start(main, [...args, 'Hi'], await workplace(() => reply));
  expect(ended).toMatchObject({ stdout: '', stderr: expect.stringMatching(/^error: /), exitCode });
});

test('a run names the MCP servers that it lacks, and after a failure its cost and session', async () => {
  const mcp = JSON.stringify({ mcpServers: { broken: { command: 'no-such-program' } } });
  const place = await workplace([{ tools: [touch('x')] }], { '.mcp.json': mcp });
  const { stderr } = await start(main, ['--verbose', '--max-turns', '1', '--setting-sources', 'project', 'Go'], place);
  expect(stderr).toMatch(/^MCP server "broken" failed to start/);
  expect(stderr).toMatch(/^\$0\.0030, session [\w-]{36}\nerror: Reached maximum/m);
});

test('ps lists a run, kill ends only what ps lists, and Ctrl-C leaves nothing behind', async () => {
  const place = await workplace(() => HANG);
  const rxclaude = (...args: string[]) => start(main, args, place);
  const killed = rxclaude('A task whose words go on for rather too long');
  await expect.poll(() => place.model.requests.length).toBe(1);
  const interrupted = rxclaude('Another');
  await expect.poll(() => place.model.requests.length).toBe(2);

  const [{ pid, ...first }, second] = JSON.parse((await rxclaude('ps', '--json')).stdout);
  expect(first).toMatchObject({ state: 'busy', folder: place.cwd, task: 'A task whose words go on for rathe…' });
  expect((await rxclaude('ps')).stdout).toMatch(new RegExp(`^PID +AGE +STATE +FOLDER +TASK\n${pid} +[\\dm ]+s +busy`));
  expect(await rxclaude('kill', `${killed.pid}`)).toMatchObject({ exitCode: 1 });
  expect(await rxclaude('kill', `${pid}`)).toMatchObject({ exitCode: 0 });
  expect(await killed).toMatchObject({ stdout: '', exitCode: 143 });

  interrupted.kill('SIGINT');
  expect(await interrupted).toMatchObject({ stdout: '', stderr: '', exitCode: 130 });
  expect(() => process.kill(second.pid, 0)).toThrow('ESRCH');
});

test('tools lists the built-ins, signed out', async () => {
  const place = await workplace([]);
  const { stdout, exitCode } = await start(main, ['tools'], { env: { ...place.env, ANTHROPIC_API_KEY: '' } });
  expect(stdout).toMatch(/^Bash +shell +Runs a command$/m);
  expect([place.model.requests, exitCode]).toEqual([[], 0]);
});

test('isolated answers with the sign-in of the file, here as JSON', async () => {
  const place = await workplace(['Four']);
  const args = ['--creds', credentialsFile().path, '--output-format', 'json', '2 + 2?', '--', '--betas-typo'];
  expect((await start(main, ['isolated', ...args], place)).stderr).toContain("unknown option '--betas-typo'");
  const { stdout } = await start(main, ['isolated', ...args.slice(0, -2)], place);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'completed', text: 'Four', costUsd: 0.003 });
  expect(place.model.requests[0]?.headers.authorization).toBe('Bearer made-up-access');
});

test('a stderr that is closed stops an isolated run, and leaves no copy of the sign-in', async () => {
  const [{ cwd, env }, TMPDIR] = [await workplace(() => HANG), folderWith()];
  const args = ['isolated', '--creds', credentialsFile().path, '--trace', 'Hi'];
  const running = start(main, args, { cwd, env: { ...env, TMPDIR } });
  running.stderr.destroy();
  expect(await running).toMatchObject({ exitCode: 141 });
  expect(readdirSync(TMPDIR).filter((name) => name.startsWith('rxclaude-'))).toEqual([]);
});

test('isolated runs a subcommand, and exits 2 at its time limit', async () => {
  const [place, creds] = [await workplace(() => HANG), ['isolated', '--creds', credentialsFile().path]];
  expect((await start(main, [...creds, '--', 'auth', 'status'], place)).stdout).toContain('"claude.ai"');
  expect(await start(main, [...creds, '--timeout', '0.3', 'Hi'], place)).toMatchObject({ exitCode: 2 });
});

test.each([
  [0, RENEWAL],
  [1, REJECTION],
])('refresh exits %i, and touches the file only when it is renewed', async (exitCode, reply) => {
  const { path, text } = credentialsFile();
  const env = { ...(await workplace([])).env, ...(await offline(reply)).env };
  expect(await start(main, ['refresh', '--creds', path], { env })).toMatchObject({ exitCode });
  expect(readFileSync(path, 'utf8')).toEqual(exitCode ? text : expect.stringContaining('new-access'));
});
