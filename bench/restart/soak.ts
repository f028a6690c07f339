// Runs one host after another, and ends each at its planned moment, until every task is done.
import { spawn, type ChildProcessByStdio } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { childrenOf, linesOf, pidsUnder, savedUsd, transcriptPath } from '../leftovers.js';
import { auditCost, auditWork } from './audit.js';
import type { HostNews, HostSetUp } from './host.js';
import { startForgetfulModel, type Exchange } from './model.js';
import { planEndings, planTasks, type Ending } from './plan.js';
import { User, type Service } from './user.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** More users than processes, so that a turn which waits for an answer has to give up its own. */
const USERS_AT_ONCE = 4;
const MAX_PROCESSES = 3;
const STUCK_MS = 60_000;
/** The watchdog gives a CLI two seconds. */
const EXIT_MS = 10_000;

export interface SoakOptions {
  readonly tasks: number;
  readonly seed: number;
  /** An empty folder. It gets a `trace` of all that was said, for when something is found. */
  readonly root: string;
  readonly redisUrl?: string | undefined;
}

interface Host {
  readonly child: ChildProcessByStdio<Writable, Readable, null>;
  readonly key: string;
  readonly ending: Ending;
  requests: number;
  endedAt?: number;
}

/** A bundle starts far sooner than TypeScript does. */
function bundleHost(root: string): string {
  const outfile = join(root, 'host.mjs');
  symlinkSync(join(ROOT, 'node_modules'), join(root, 'node_modules'));
  const entryPoints = [join(ROOT, 'bench/restart/host.ts')];
  buildSync({ entryPoints, outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
  return outfile;
}

export async function soak({ tasks, seed, root, redisUrl }: SoakOptions) {
  function folder(name: string): string {
    mkdirSync(join(root, name), { recursive: true });
    return join(root, name);
  }
  const trace = (...what: unknown[]): void =>
    writeFileSync(join(root, 'trace'), `${Date.now() % 1e7} ${JSON.stringify(what)}\n`, { flag: 'a' });
  const [bundle, cwd] = [bundleHost(root), folder('work')];
  for (const name of ['free', 'guarded'])
    writeFileSync(join(cwd, name), '#!/bin/sh\necho "$1" >> log\nsleep "$2"\n', { mode: 0o755 });

  const faults: string[] = [];
  const counts: Record<string, number> = {};
  const note = (what: string): void => {
    counts[what] = (counts[what] ?? 0) + 1;
  };
  let host: Host | undefined;
  const service: Service = {
    note,
    fault(count, detail) {
      trace('fault', count, detail);
      faults.push(`${count}: ${detail}`);
    },
    send(command) {
      trace(command);
      host?.child.stdin.write(`${JSON.stringify(command)}\n`);
    },
  };
  const users = planTasks(tasks, seed).map((prompts) => new User(prompts, service));
  const waiting = [...users];
  /** The users at work, each with the timer that gives up on its task. */
  const active = new Map<User, NodeJS.Timeout>();
  const costs = new Map<string, HostNews & { type: 'cost' }>();
  const cutOff = new Map<string, number>();
  const homes = new Set<string>();
  const exits: Promise<unknown>[] = [];

  function end(ended: Host, how: Ending['how']): void {
    if (ended.child.killed) return;
    const started = [...childrenOf(ended.child.pid!), ...pidsUnder(cwd)];
    trace(how, ended.key);
    ended.endedAt = Date.now();
    ended.child.kill(how === 'kill' ? 'SIGKILL' : 'SIGTERM');
    exits.push(once(ended.child, 'exit').then(() => expectGone(() => started.filter(isRunning))));
  }

  async function expectGone(left: () => string[]): Promise<void> {
    for (let waitedMs = 0; waitedMs < EXIT_MS && left().length > 0; waitedMs += 100) await sleep(100);
    for (const pid of left()) service.fault('processes left', pid);
  }

  function admitUsers(): void {
    while (active.size < USERS_AT_ONCE && waiting[0]) {
      const user = waiting.shift()!;
      const giveUp = (): void => {
        service.fault('tasks unfinished', `${user.prompts[0]?.id} ${JSON.stringify(user.view)}`);
        release(user);
      };
      active.set(user, setTimeout(giveUp, STUCK_MS));
      service.send({ type: 'open', sessionId: user.sessionId });
    }
    if (active.size === 0 && host) end(host, 'drain');
  }

  function release(user: User): void {
    clearTimeout(active.get(user));
    active.delete(user);
    service.send({ type: 'close', sessionId: user.sessionId });
    admitUsers();
  }

  function onNews(news: HostNews): void {
    if (news.type !== 'receipt') trace(news);
    const user = [...active.keys()].find(({ sessionId }) => sessionId === news.sessionId);
    // A budget counts an id once, too.
    if (news.type === 'cost') costs.set(news.id, costs.get(news.id) ?? news);
    else if (news.type === 'receipt') user?.onReceipt(news.view);
    else if (news.type === 'stored') user?.onStored(news.id);
    else user?.onView(news.view);
    if (user?.isDone) release(user);
  }

  function onRequest(exchange: Exchange): void {
    const user = users.find(({ prompts }) => prompts.some(({ id }) => exchange.prompts.includes(id)));
    trace('request', user?.sessionId, exchange.key, exchange.prompts, [...exchange.outcomes]);
    if (!user) return service.fault('prompts lost', `A request has no prompt: ${JSON.stringify(exchange.messages)}`);
    writeFileSync(join(folder('requests'), `${user.prompts[0]?.id}.json`), JSON.stringify(exchange.messages));
    active.get(user)?.refresh();
    user.onRequest(exchange);
    const asker = host;
    if (asker?.key === exchange.key && ++asker.requests === asker.ending.afterRequests) {
      setTimeout(() => end(asker, asker.ending.how), asker.ending.delayMs);
    }
  }

  using model = await startForgetfulModel(
    users.flatMap(({ prompts }) => prompts),
    onRequest,
  );

  async function runHost(ending: Ending, key: string): Promise<void> {
    const env = {
      // With a store, each host is on a machine of its own, which has no transcripts.
      HOME: folder(redisUrl ? join('homes', key) : 'home'),
      TMPDIR: folder('temp'),
      PATH: '/usr/bin:/bin',
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_API_KEY: key,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    };
    homes.add(env.HOME);
    const setUp: HostSetUp = {
      options: {
        binary: join(ROOT, 'node_modules/@anthropic-ai/claude-code/bin/claude.exe'),
        model: 'claude-sonnet-4-6',
        cwd,
        tools: ['Bash'],
        allowedTools: ['Bash(./free:*)'],
        maxProcesses: MAX_PROCESSES,
      },
      graceMs: ending.how === 'cut' ? 0 : 25_000,
      redisUrl,
    };
    const child = spawn(process.execPath, [bundle, JSON.stringify(setUp)], { env, stdio: ['pipe', 'pipe', 'inherit'] });
    host = { child, key, ending, requests: 0 };
    // It can be killed with commands unread.
    child.stdin.on('error', () => {});
    createInterface(child.stdout).on('line', (line) => onNews(JSON.parse(line) as HostNews));
    for (const { sessionId } of active.keys()) service.send({ type: 'open', sessionId });
    admitUsers();
    await once(child, 'close');
    if (!child.killed) throw new Error(`The host ${key} ended by itself.`);
    const { endedAt = 0 } = host;
    host = undefined;
    // The last host is drained, whatever its plan.
    const how = child.signalCode === 'SIGKILL' ? 'kill' : ending.how === 'cut' ? 'cut' : 'drain';
    if (how !== 'drain') cutOff.set(key, endedAt);
    note({ kill: 'hosts killed', cut: 'hosts drained with no grace', drain: 'hosts drained' }[how]);
    for (const user of users) user.onHostEnded(how);
  }

  for (const [index, ending] of planEndings(100 * tasks, seed).entries()) {
    if (active.size + waiting.length > 0) await runHost(ending, `soak-host-${index}`);
  }
  await Promise.all([...exits, expectGone(() => pidsUnder(cwd))]);

  const log = linesOf(join(cwd, 'log'));
  for (const user of users) {
    const booked = [...costs.values()].filter(({ sessionId }) => sessionId === user.sessionId);
    auditWork(user, log, service);
    const bookedUsd = booked.reduce((sum, { deltaUsd }) => sum + deltaUsd, 0);
    const copies = [...homes].map((home) => transcriptPath(join(home, '.claude'), cwd, user.sessionId));
    auditCost(user, { bookedUsd, savedUsd: savedUsd(...copies), cutOff, sharesDisk: !redisUrl }, service);
  }
  const prompts = users.flatMap((user) => user.prompts);
  const totals = {
    prompts: prompts.length,
    'steering prompts': prompts.filter(({ when }) => when === 'next-step').length,
    'pairs of calls': prompts.flatMap(({ steps }) => steps).filter(({ length }) => length === 2).length,
    approvals: users.flatMap(({ calls }) => calls).filter(({ answer }) => answer !== 'none').length,
    'calls run': log.length,
    'responses finished': users.flatMap(({ exchanges }) => exchanges).filter(({ finishedAt }) => finishedAt).length,
  };
  return { faults, counts: { ...totals, ...counts } as Record<string, number> };
}

/** A process that has ended, and that nobody has reaped, has no working folder. */
const isRunning = (pid: string): boolean => existsSync(`/proc/${pid}/cwd`);
