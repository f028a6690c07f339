// Runs the real CLI many times on a scripted model, with seeded stops and faults, and then looks for leaks.
// Linux only.    npm run soak -- [runs = 500] [seed = 1]
import { createHook } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { catchError, from, lastValueFrom, map, mergeMap, NEVER, of, take, takeUntil, timer, toArray } from 'rxjs';
import { createBudget, createClaude, type Awaitable, type Budget, type ClaudeError } from 'rxclaude';
import { startModel, type ModelReply, type ModelRequest, type ScriptedModel } from 'rxclaude/testing';
import { childrenOf, linesOf, orElse, pidsUnder, savedUsd, transcriptPath } from './leftovers.js';

const [RUNS = 500, SEED = 1] = process.argv.slice(2).map(Number);
const [ROUND, AT_ONCE, STEPS, REPLY_USD] = [50, 3, 3, 0.003];

const plans = fc.sample(
  fc.noBias(
    fc.record({
      task: fc.constantFrom('none', 'command', 'slow command', 'subagent', 'background subagent'),
      taskMs: fc.integer({ min: 100, max: 1000 }),
      fault: fc.constantFrom(...(['none', 'none', 500, 529, 403, 'cut', 'hang', 'kill'] as const)),
      faultStep: fc.nat(STEPS),
      stop: fc.constantFrom('none', 'none', 'none', 'on an event', 'on a timer', 'signal', 'timeout', 'budget'),
      stopEvent: fc.integer({ min: 1, max: 50 }),
      stopMs: fc.integer({ min: 1, max: 2500 }),
    }),
  ),
  { numRuns: RUNS, seed: SEED },
);

/** A job of three calls and an answer, in a folder of its own. Its first call may start a task. */
interface Run {
  readonly plan: (typeof plans)[number];
  readonly sessionId: string;
  readonly cwd: string;
  readonly budget: Budget;
  /** How many whole responses the model has given it. */
  replies: number;
  hasMetFault?: boolean;
  /** What a CLI had counted when it was killed, and so never saved. */
  unsavedUsd?: number;
}

const root = realpathSync(mkdtempSync(join(tmpdir(), 'rxclaude-soak-')));
const folder = (name: string): string => mkdirSync(join(root, name), { recursive: true }) ?? join(root, name);
const hostTemp = (process.env.TMPDIR = folder('host-temp'));
const ledger = createBudget({ usd: 1000 });
const claude = createClaude({
  binary: fileURLToPath(new URL('../node_modules/@anthropic-ai/claude-code/bin/claude.exe', import.meta.url)),
  inheritEnv: false,
  env: { HOME: folder('home'), TMPDIR: folder('cli-temp'), PATH: '/usr/bin:/bin' },
  model: 'claude-sonnet-4-6',
  tools: ['Bash', 'Agent'],
  allowedTools: ['Bash'],
  apiRetries: 0,
  retry: { initialMs: 10 },
  stallMs: 2000,
  maxProcesses: AT_ONCE,
});

const bash = (command: string, more?: object): ModelReply => ({
  tools: [{ name: 'Bash', input: { command, ...more } }],
});

/** It lasts about as long as the rest of the job, so it can end before the answer, with it or after it. */
const taskCommand = ({ plan }: Run): string => `sleep ${plan.taskMs / 1000}; echo task >> log`;

function launch(run: Run): ModelReply {
  const { task } = run.plan;
  if (task === 'command') return bash(taskCommand(run), { run_in_background: true });
  if (task === 'slow command') return bash(taskCommand(run), { timeout: 50 });
  const input = { description: 'Help', prompt: `Help ${run.sessionId}`, subagent_type: 'general-purpose' };
  return { tools: [{ name: 'Agent', input: { ...input, run_in_background: task === 'background subagent' } }] };
}

function nextStep(run: Run, done: number, isSubagent: boolean): ModelReply {
  run.replies++;
  if (isSubagent) return done === 0 ? bash(taskCommand(run)) : 'Helped.';
  if (done === 0 && run.plan.task !== 'none') return launch(run);
  return done < STEPS ? bash(`echo ${done} >> log`) : 'Done.';
}

function reply(run: Run, { body, prompts }: ModelRequest): Awaitable<ModelReply> {
  const done = JSON.stringify(body.messages).match(/"type":"tool_result"/g)?.length ?? 0;
  const isSubagent = prompts[0]?.startsWith('Help') === true;
  const { fault, faultStep } = run.plan;
  if (fault === 'none' || done !== faultStep || run.hasMetFault || isSubagent) return nextStep(run, done, isSubagent);
  run.hasMetFault = true;
  if (typeof fault === 'number') return { status: fault };
  if (fault !== 'kill') return { text: 'Half of it', fault };
  run.unsavedUsd = run.replies * REPLY_USD;
  for (const pid of pidsUnder(run.cwd)) orElse(() => process.kill(Number(pid), 'SIGKILL'), false);
  return NEVER;
}

function outcome$({ plan: { stop, stopEvent, stopMs }, sessionId, cwd, budget }: Run, { env }: ScriptedModel) {
  const signal = stop === 'signal' ? AbortSignal.timeout(stopMs) : undefined;
  const timeoutMs = stop === 'timeout' ? stopMs : undefined;
  return claude.query(sessionId, { sessionId, cwd, env, budget, signal, timeoutMs }).pipe(
    take(stop === 'on an event' ? stopEvent : Infinity),
    takeUntil(stop === 'on a timer' ? timer(stopMs) : NEVER),
    toArray(),
    // A timer can come between a failed result and its error.
    map((events) => (events.some((event) => event.type === 'result' && !event.failure) ? 'answered' : 'unsubscribed')),
    catchError(({ code }: ClaudeError) => of(code)),
  );
}

const outcomes: Record<string, number> = {};
const problems: string[] = [];
let countedUsd = 0;

async function playRound(round: typeof plans): Promise<void> {
  const runs = round.map((plan): Run => {
    const sessionId = randomUUID();
    const budget = createBudget({ parent: ledger, ...(plan.stop === 'budget' && { usd: 0.005 }) });
    return { plan, sessionId, cwd: folder(join('runs', sessionId)), budget, replies: 0 };
  });
  // A model for each round, since it keeps every request.
  await using model = await startModel((request) => {
    const run = runs.find(({ sessionId }) => request.prompts[0]?.includes(sessionId));
    return run ? reply(run, request) : { status: 400 };
  });
  const ends$ = from(runs).pipe(
    mergeMap((run) => outcome$(run, model).pipe(map((outcome) => ({ run, outcome }))), AT_ONCE),
  );
  const ends = await lastValueFrom(ends$.pipe(toArray()));
  for (let tries = 0; tries < 100 && pidsUnder(root).length > 0; tries++) await sleep(100);
  // Outlasts the timers of this script's own signals.
  await sleep(2500);

  for (const { run, outcome } of ends) {
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    check(run, outcome, model);
  }
}

const EXPECTED = ['answered', 'unsubscribed', 'aborted', 'timeout', 'budget', 'auth'];

function check({ plan, sessionId, cwd, budget, unsavedUsd = 0 }: Run, outcome: string, { env }: ScriptedModel): void {
  const note = (what: string): unknown => problems.push(`${what}: ${JSON.stringify(plan)} ${sessionId}`);
  const steps = linesOf(join(cwd, 'log'));
  const usd = savedUsd(transcriptPath(env.CLAUDE_CONFIG_DIR, cwd, sessionId)) + unsavedUsd;
  // A kill can come between a subagent's response and the reading of its cost.
  const unreadUsd = unsavedUsd > 0 && plan.task === 'background subagent' ? REPLY_USD : 0;
  countedUsd += usd;
  if (budget.spentUsd > usd + 1e-9 || budget.spentUsd < usd - unreadUsd - 1e-9)
    note(`Booked $${budget.spentUsd}, but the CLI counted $${usd}`);
  if (new Set(steps).size < steps.length) note('A step ran twice');
  if (outcome === 'answered' && steps.length < STEPS) note('A run was answered with work undone');
  // A task dies with its process, and a retry could run it twice.
  const hasLostTask = outcome === 'crashed' && plan.fault === 'kill' && plan.task !== 'none';
  if (!EXPECTED.includes(outcome) && !hasLostTask) note(`A run ended with ${outcome}`);
}

const timers = new Set<number>();
createHook({
  init: (id, type) => void (type === 'Timeout' && timers.add(id)),
  destroy: (id) => void timers.delete(id),
}).enable();
setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

async function takeStock() {
  await sleep(100);
  collectGarbage();
  await new Promise(setImmediate);
  return {
    processes: new Set([...childrenOf(process.pid), ...pidsUnder(root)]).size,
    descriptors: readdirSync('/proc/self/fd').length,
    timers: timers.size,
    files: readdirSync(hostTemp).length,
    heapMB: Number((process.memoryUsage().heapUsed / 1e6).toFixed(1)),
  };
}

// One plain run loads what is loaded on first use.
await playRound([{ ...plans[0]!, task: 'none', fault: 'none', stop: 'none' }]);
outcomes.answered = 0;
const began = Date.now();
const stock = [await takeStock()];
console.log(0, JSON.stringify(stock[0]));
for (let start = 0; start < RUNS; start += ROUND) {
  await playRound(plans.slice(start, start + ROUND));
  stock.push(await takeStock());
  console.log(Math.min(start + ROUND, RUNS), JSON.stringify(stock.at(-1)));
}
await claude.close();

const [before, afterOneRound, after] = [stock[0]!, stock[1]!, stock.at(-1)!];
for (const key of ['processes', 'descriptors', 'timers', 'files'] as const) {
  if (after[key] > before[key]) problems.push(`${after[key] - before[key]} ${key} were left.`);
}
if (after.heapMB > afterOneRound.heapMB + 3) problems.push('The heap grew by over 3 MB after the first round.');

console.log(`${RUNS} runs in ${Math.round((Date.now() - began) / 1000)} s, seed ${SEED}:`, outcomes);
console.log(`The ledger holds $${ledger.spentUsd.toFixed(6)}, and the CLI counted $${countedUsd.toFixed(6)}.`);
console.log(problems.join('\n') || 'Nothing leaked, and no step ran twice.');
rmSync(root, { recursive: true, force: true });
process.exitCode = Number(problems.length > 0);
