import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { createClaude, type ClaudeError, type ClaudeEvent, type ClientOptions } from 'rxclaude';
import { connectFleet, startWorker, type FleetOptions, type WorkerOptions } from 'rxclaude/bullmq';
import type { Observable } from 'rxjs';
import { afterAll, beforeAll, beforeEach, onTestFinished } from 'vitest';
import type { ModelRequest } from '../../src/testing/model/request.js';
import type { ScriptedModel } from '../../src/testing/model/start-model.js';
import { BINARY, folderWith, MODEL } from '../support/cli.js';
import { REDIS_SERVER, startProxy, startRedis } from './redis.js';

const isSkipped = !REDIS_SERVER && !process.env.CI;

/** One Redis for the file, and a prefix for each test. Without redis-server the tests are skipped, or in CI fail. */
export function useRedis() {
  let server: Awaited<ReturnType<typeof startRedis>>;
  let admin: Redis;
  let prefix: string;
  if (isSkipped) console.warn('Skipping tests of rxclaude/bullmq: redis-server is not on PATH.');

  beforeAll(async () => {
    if (isSkipped) return;
    server = await startRedis();
    admin = new Redis(server.url);
  });
  beforeEach(({ skip }) => {
    skip(isSkipped, 'redis-server is not on PATH');
    prefix = randomUUID();
  });
  afterAll(async () => {
    admin?.disconnect();
    await server?.close();
  });

  const where = (options?: Partial<FleetOptions>) => ({ connection: server.url, prefix, ...options });
  return {
    where,
    admin: () => admin,
    keys: (pattern = '*') => admin.keys(`${prefix}:v?:${pattern}`),
    /** All that the fleet has of its conversations, as text. */
    async stored() {
      const keys = await admin.keys(`${prefix}:v2:*:entries`);
      return (await Promise.all(keys.map((key) => admin.hvals(key)))).join();
    },
    fleet(options?: Partial<FleetOptions>) {
      const fleet = connectFleet(where(options));
      onTestFinished(() => fleet.close());
      return fleet;
    },
    /** A worker in this process. */
    worker(client: ClientOptions, options?: Partial<WorkerOptions>) {
      const claude = createClaude(client);
      const worker = startWorker(claude, { onError: () => {}, ...where(), ...options });
      onTestFinished(() => worker.close({ graceMs: 0 }).then(() => claude.close()));
      return worker;
    },
    async proxy() {
      const proxy = await startProxy(server.port);
      onTestFinished(() => void proxy.close());
      return proxy;
    },
  };
}

/** A client as on a machine of its own: it shares no transcripts, and its requests carry its name. */
export const machine = (model: ScriptedModel, options: ClientOptions = {}, name = 'only'): ClientOptions => ({
  binary: BINARY,
  model: MODEL,
  cwd: folderWith(),
  env: { ...model.env, CLAUDE_CONFIG_DIR: folderWith(), ANTHROPIC_CUSTOM_HEADERS: `x-machine: ${name}` },
  ...options,
});

export const machineOf = (request: ModelRequest) => request.headers['x-machine'] as string;

export const linesOf = (folder: string, name: string) =>
  existsSync(join(folder, name)) ? readFileSync(join(folder, name), 'utf8').trim().split('\n') : [];

/** Subscribes. `ended` gives the error, if there is one. */
export function watch(events$: Observable<ClaudeEvent>) {
  const events: ClaudeEvent[] = [];
  const ended = events$.forEach((event) => void events.push(event)).catch((error: ClaudeError) => error);
  return { events, ended };
}

/** Lets a script hold a reply back. */
export function latch() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}
