// A new query beside sessions that wait for approval: node waiting.js COUNT. It prints the time to its first text.
import assert from 'node:assert/strict';
import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { firstValueFrom, lastValueFrom, tap } from 'rxjs';
import { allow, createClaude, ofType, result, textDeltas } from 'rxclaude';

const MAX_PROCESSES = 16;
const cwd = mkdtempSync('folder-');
const claude = createClaude({ binary: process.env.BENCH_CLI, model: 'claude-sonnet-4-6', cwd });

const wordsOf = (path) => (existsSync(path) ? readFileSync(path, 'utf8').split(/[ \n]/).filter(Boolean) : []);
// Each CLI has a watchdog.
const processCount = () => wordsOf(`/proc/self/task/${process.pid}/children`).length / 2;
let mostProcesses = 0;
const counting = setInterval(() => (mostProcesses = Math.max(mostProcesses, processCount())), 20);

await claude.ask('Hello');
const sessions = Array.from({ length: Number(process.argv[2]) }, () => claude.session());
const asked = sessions.map((session) => firstValueFrom(session.events$.pipe(ofType('permission_request'))));
const answers = sessions.map((session, index) => lastValueFrom(session.send(`Ask ${index}`).pipe(result())));
const requests = await Promise.all(asked);
await sleep(Number(process.env.BENCH_REST_MS));

const start = performance.now();
let at;
await lastValueFrom(
  claude.query('Hello').pipe(
    textDeltas(),
    tap(() => (at ??= performance.now())),
  ),
);

sessions.forEach((session, index) => session.respond(requests[index].id, allow()));
await Promise.all(answers);
clearInterval(counting);
await claude.close();
assert.ok(mostProcesses <= MAX_PROCESSES, `There were ${mostProcesses} processes.`);
assert.deepEqual(
  wordsOf(`${cwd}/log`)
    .map(Number)
    .sort((a, b) => a - b),
  [...sessions.keys()],
);
console.log(at - start);
