// One sample of one contender, in a process of its own: node disk.js WORK CONTENDER [LIMIT]. It prints milliseconds.
// The real CLI writes one turn with a tool call, which is repeated under new ids until each file is big enough.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

const [work, contender, amount] = process.argv.slice(2);
const SESSIONS = 500;
const LONG_ID = '11111111-1111-4111-8111-111111111111';
const configDir = join(process.cwd(), `disk-${work}`);
const project = join(configDir, 'projects', 'bench');

async function realLines() {
  // Imported late, since it loads a part of what is timed.
  const { startModel } = await import('rxclaude/testing');
  const model = await startModel([{ tools: [{ name: 'Bash', input: { command: 'seq 1 500' } }] }, 'Counted.']);
  const env = { ...model.env, HOME: process.cwd(), PATH: '/usr/bin:/bin' };
  const args = ['-p', '--model=claude-sonnet-4-6', '--permission-mode=default', '--allowedTools=Bash'];
  await execa(process.env.BENCH_CLI, args, { input: 'Count', env, extendEnv: false });
  const projects = join(env.CLAUDE_CONFIG_DIR, 'projects');
  const name = readdirSync(projects, { recursive: true }).find((path) => path.endsWith('.jsonl'));
  const lines = readFileSync(join(projects, name), 'utf8').trim().split('\n');
  await model.close();
  return lines.map((line) => JSON.parse(line));
}

/** The whole first turn, then its messages and small lines again and again, and the cost. */
function transcript(lines, megabytes) {
  const first = lines.slice(0, -1);
  const later = first.filter((line) => line.uuid && (line.message || JSON.stringify(line).length < 1000));
  const texts = [];
  let parentUuid = null;
  for (let turn = 0, bytes = 0; bytes < megabytes * 1e6; turn++) {
    for (const line of turn === 0 ? first : later) {
      const ids = line.uuid && { parentUuid, uuid: randomUUID() };
      parentUuid = ids?.uuid ?? parentUuid;
      texts.push(JSON.stringify({ ...line, ...ids }).replace(/"(msg|toolu)_/g, `$&${turn}_`));
      bytes += texts.at(-1).length;
    }
  }
  return `${[...texts, JSON.stringify(lines.at(-1))].join('\n')}\n`;
}

if (!existsSync(project)) {
  const text = transcript(await realLines(), work === 'list' ? 1 : 50);
  const ids = work === 'list' ? Array.from({ length: SESSIONS }, () => randomUUID()) : [LONG_ID];
  mkdirSync(project, { recursive: true });
  for (const id of ids) writeFileSync(join(project, `${id}.jsonl`), text);
}
process.env.CLAUDE_CONFIG_DIR = configDir;

const CONTENDERS = {
  async rxclaude() {
    const { readTranscript, sessions } = await import('rxclaude/disk');
    const { lastValueFrom, toArray } = await import('rxjs');
    return {
      list: sessions.list,
      read: (id) => lastValueFrom(readTranscript(join(project, `${id}.jsonl`)).pipe(toArray())),
    };
  },
  async official() {
    const { listSessions, getSessionMessages } = await import('@anthropic-ai/claude-agent-sdk');
    return { list: listSessions, read: getSessionMessages };
  },
};

const { list, read } = await CONTENDERS[contender]();
const limit = Number(amount) || undefined;
// So that neither pays for the garbage of its imports.
globalThis.gc();
const start = performance.now();
const found = await (work === 'list' ? list({ limit }) : read(LONG_ID));
console.log(performance.now() - start);
if (work === 'list') assert.equal(found.filter(({ firstPrompt }) => firstPrompt === 'Count').length, limit ?? SESSIONS);
else assert.ok(found.length > 10_000);
