// How much memory reading a transcript takes, by the transcript's size: `npx tsx bench/transcript.ts`.
// The real CLI writes one turn with a tool call, which is repeated under new ids until the file is big enough.
import { appendFileSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { count, lastValueFrom } from 'rxjs';
import { readTranscript, sessions } from '../src/disk/index.js';
import { startModel } from '../src/testing/model/start-model.js';

const SIZES_MB = [2, 20, 200, 800];
const BINARY = fileURLToPath(new URL('../node_modules/@anthropic-ai/claude-code/bin/claude.exe', import.meta.url));

/** Runs in a process of its own for each size, so that one peak does not hide the next. */
async function measure(path: string) {
  const startMb = process.memoryUsage.rss() / 1e6;
  const start = performance.now();
  const events = await lastValueFrom(readTranscript(path).pipe(count()));
  const seconds = Number(((performance.now() - start) / 1000).toFixed(1));
  const peakMb = (process.resourceUsage().maxRSS * 1024) / 1e6;
  return { events, seconds, startMb: Math.round(startMb), peakMb: Math.round(peakMb) };
}

async function realTurn(home: string) {
  await using model = await startModel([{ tools: [{ name: 'Bash', input: { command: 'seq 1 500' } }] }, 'Counted.']);
  const env = { ...model.env, HOME: home, PATH: '/usr/bin:/bin' };
  const args = ['-p', '--model=claude-sonnet-4-6', '--permission-mode=default', '--allowedTools=Bash'];
  await execa(BINARY, args, { input: 'Count', cwd: home, env, extendEnv: false });
  const [session] = await sessions.list({ configDir: env.CLAUDE_CONFIG_DIR });
  const lines = readFileSync(session!.path, 'utf8').trim().split('\n');
  return lines.map((line) => JSON.parse(line) as { message?: object }).filter(({ message }) => message);
}

async function compareSizes() {
  const home = mkdtempSync(join(tmpdir(), 'rxclaude-bench-'));
  try {
    const turn = await realTurn(home);
    const path = join(home, 'transcript.jsonl');
    const rows = [];
    let uuid: string | null = null;
    const chained = (line: object) =>
      `${JSON.stringify({ ...line, parentUuid: uuid, uuid: (uuid = crypto.randomUUID()) })}\n`;
    for (const fileMb of SIZES_MB) {
      do appendFileSync(path, turn.map(chained).join(''));
      while (statSync(path).size < fileMb * 1e6);
      // With so small a heap, a reader that kept what it read would crash.
      const args = [...process.execArgv, '--max-old-space-size=48', fileURLToPath(import.meta.url), path];
      rows.push({ fileMb, ...JSON.parse((await execa(process.execPath, args)).stdout) });
    }
    console.table(rows);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

if (process.argv[2]) console.log(JSON.stringify(await measure(process.argv[2])));
else await compareSizes();
